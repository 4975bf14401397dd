import { randomInt } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import * as vscode from "vscode";
import { DOUBLE_CLICK_MS } from "../double-clicks.ts";

/** The underscore keeps it out of VS Code's lists of commands. */
const LINK_COMMAND = "_codeMode.followLink";
/** VS Code takes a string here as the button's label, though its types say boolean. Otherwise it says "Cancel". */
const DISMISS_BUTTON = "Later" as unknown as boolean;

/** Keeps the row of links on one line. */
const unbroken = (text: string): string => text.replaceAll(" ", "\u00a0");
/** A link with no tooltip of its own would show its command. */
const linkTo = (id: number, title: string): string => `[${unbroken(title)}](command:${LINK_COMMAND}?${id} "${title}")`;

/**
 * Notifications that can be withdrawn. An extension cannot close an ordinary one, but it can end a progress
 * notification. That kind has no buttons of ours, so the choices are links.
 */
export class WithdrawableNotifications implements vscode.Disposable {
  /** What each link on show does, by a random number, so that no other text can hold a working link. */
  readonly #links = new Map<number, () => void>();
  readonly #command = vscode.commands.registerCommand(LINK_COMMAND, (id: number) => this.#links.get(id)?.());
  /** The next notification takes the last one's place, and the second half of a double click must not answer it. */
  #afterClick: Promise<void> | undefined;

  /** `text` must hold no link. Gives undefined if the notification was dismissed or withdrawn. */
  async ask<Choice extends { title: string }>(
    text: string,
    choices: readonly Choice[],
    withdrawn: AbortSignal,
  ): Promise<Choice | undefined> {
    await this.#afterClick;
    if (withdrawn.aborted) return undefined;
    const { promise, resolve } = Promise.withResolvers<Choice | undefined>();
    const close = (): void => resolve(undefined);
    const links = choices.map((choice) => ({ choice, id: randomInt(2 ** 47) }));
    for (const { choice, id } of links) {
      this.#links.set(id, () => {
        this.#afterClick = sleep(DOUBLE_CLICK_MS);
        resolve(choice);
      });
    }
    withdrawn.addEventListener("abort", close);
    const row = links.map(({ choice, id }) => linkTo(id, choice.title)).join(unbroken("  ·  "));
    const options = { location: vscode.ProgressLocation.Notification, title: `${text} ${row}` };
    try {
      return await vscode.window.withProgress({ ...options, cancellable: DISMISS_BUTTON }, (progress, dismissed) => {
        // Stops the moving bar, since nothing is running.
        progress.report({ increment: 0 });
        dismissed.onCancellationRequested(close);
        return promise;
      });
    } finally {
      withdrawn.removeEventListener("abort", close);
      for (const { id } of links) this.#links.delete(id);
    }
  }

  dispose(): void {
    this.#command.dispose();
  }
}

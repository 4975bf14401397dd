import { Countdown } from "../../base/countdown.ts";
import type { Mask } from "../../base/mask.ts";
import { sliceWhole } from "../../base/text.ts";
import type { CallObserver } from "../../gate/approvals/authorizer.ts";
import type { CommandItem } from "../../protocol/app/items.ts";
import { showOutput } from "../../tools/shell/result.ts";

/** A command that has printed, and then prints nothing for this long, may be a server that is now up. */
const QUIET_MS = 30_000;
const LAST_LINES_LENGTH = 2000;

/** Watches the calls that the model waits for, a cell's or one direct call, for what should pause or end the wait. */
export class CallMonitor {
  /** Called when `hasOpen`, `isAsking` or `hasQuiet` may have changed. */
  onChange: (() => void) | undefined;
  readonly #quiet = new Map<CallObserver, { command: CommandItem; again(): void }>();
  #quietReports = 0;
  #open = 0;
  #asking = 0;

  get hasOpen(): boolean {
    return this.#open > 0;
  }

  /** A call is waiting for an answer to its question. */
  get isAsking(): boolean {
    return this.#asking > 0;
  }

  /** An awaited command has gone quiet, and the model has not been told. */
  get hasQuiet(): boolean {
    return this.#quiet.size > 0;
  }

  /** Runs one call, which passes `observer` on to the gate. */
  async watch<Result>(call: (observer: CallObserver) => Promise<Result>): Promise<Result> {
    let silence: Countdown | undefined;
    let isAsking = false;
    const endSilence = (): void => {
      silence?.pause();
      silence = undefined;
      this.#quiet.delete(observer);
    };
    const awaitSilence = (command: CommandItem): void => {
      endSilence();
      silence = new Countdown(QUIET_MS * 4 ** this.#quietReports, () => {
        this.#quiet.set(observer, { command, again: () => awaitSilence(command) });
        this.onChange?.();
      });
      if (!isAsking) silence.run();
    };
    const observer: CallObserver = {
      asking: (asking) => {
        isAsking = asking;
        this.#asking += asking ? 1 : -1;
        // A command that waits for the person to allow a host has not gone quiet by itself.
        if (asking) silence?.reset();
        else silence?.run();
        this.onChange?.();
      },
      printed: awaitSilence,
    };
    this.#open++;
    this.onChange?.();
    try {
      return await call(observer);
    } finally {
      this.#open--;
      endSilence();
      this.onChange?.();
    }
  }

  /** The commands that have gone quiet. Each is given again if it stays so, and every report takes a longer silence. */
  takeQuiet(): CommandItem[] {
    const quiet = [...this.#quiet.values()];
    if (quiet.length > 0) this.#quietReports = Math.min(this.#quietReports + 1, 4);
    for (const each of quiet) each.again();
    return quiet.map(({ command }) => command);
  }
}

export function describeQuiet({ command, aggregatedOutput }: CommandItem, mask: Mask): string {
  const shown = showOutput(aggregatedOutput, mask);
  return (
    `The cell awaits ${JSON.stringify(sliceWhole(command, 0, 200))}, which has gone quiet and may be a server. ` +
    `If it is, go on in another cell; if it hangs, terminate the cell; else wait. Its last output:\n${sliceWhole(shown, Math.max(0, shown.length - LAST_LINES_LENGTH))}`
  );
}

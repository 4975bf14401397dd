import type { RefObject, VNode } from "preact";
import { useLayoutEffect, useMemo } from "preact/hooks";
import { BUILTIN_COMMANDS, parseSlashCommand, type SlashCommand } from "../../src/protocol/app/customisations.ts";
import { builtinIn } from "../../src/protocol/app/slash-calls.ts";
import { listCommands } from "../state/slash-commands.ts";
import { SlashMenu, slashQueryAt } from "../state/slash-menu.ts";
import { useSidebar } from "./context.ts";
import { Icon } from "./controls.tsx";
import { SuggestionList } from "./suggestion-list.tsx";

const KINDS: Record<SlashCommand["kind"], { icon: string; noun: string }> = {
  builtin: { icon: "chevron-right", noun: "Built in" },
  skill: { icon: "lightbulb", noun: "Skill" },
  command: { icon: "note", noun: "Command" },
  savedCell: { icon: "code", noun: "Saved cell" },
  mcpPrompt: { icon: "plug", noun: "MCP prompt" },
};

interface Slash {
  /** The menu, or the hint of the command that the text starts with. */
  view: VNode | null;
  /** For the text box, while the menu shows. */
  aria: { "aria-controls": string; "aria-activedescendant": string | undefined } | undefined;
  /** Opens, narrows or closes the menu for what is typed. */
  update(): void;
  /** As `update`, but it never opens the menu. */
  followCaret(): void;
  close(): void;
  /** Returns whether it handled the key. */
  handle(key: string, step: number | undefined): boolean;
}

/** The menu that `/` opens at the start of a message. */
export function useSlashMenu(input: RefObject<HTMLTextAreaElement | null>): Slash {
  const sidebar = useSidebar();
  const { text, asCell } = sidebar.draft.value;
  const menu = useMemo(() => new SlashMenu(() => listCommands(sidebar)), [sidebar]);
  const close = (): void => menu.search(null);
  useLayoutEffect(close, [menu, sidebar.draftKey, asCell]);
  useLayoutEffect(() => (text.startsWith("/") ? undefined : close()), [menu, text]);

  const update = (): void =>
    menu.search(input.current && !asCell ? slashQueryAt(input.current.value, input.current.selectionEnd) : null);
  const accept = ({ name }: SlashCommand): void => {
    const element = input.current;
    if (!element) return;
    const [typed = ""] = /^\S* ?/.exec(element.value) ?? [];
    element.setRangeText(`/${name} `, 0, typed.length, "end");
    element.dispatchEvent(new Event("input"));
  };
  /** A fast typist presses the key before the person's own commands are listed. */
  const acceptActive = async (key: string): Promise<void> => {
    if (!builtinIn(sidebar.draft.value.text, BUILTIN_COMMANDS)) await menu.settled;
    const [matches, query] = [menu.matches.value, menu.query.value];
    const command = matches[menu.active.value] ?? (key === "Tab" ? matches[0] : undefined);
    if (query === null) return;
    if (command && (key === "Tab" || command.name.toLowerCase() !== query.toLowerCase())) return accept(command);
    close();
    if (key === "Enter") await sidebar.sendDraft();
  };

  const [isOpen, active] = [menu.matches.value.length > 0, menu.active.value];
  const called = asCell ? undefined : menu.commands.value.find(({ name }) => name === parseSlashCommand(text)?.name);
  return {
    view: isOpen ? (
      <CommandList menu={menu} accept={accept} />
    ) : called?.argumentHint ? (
      <Hint command={called} />
    ) : null,
    aria: isOpen
      ? { "aria-controls": "commands", "aria-activedescendant": active >= 0 ? `command-${active}` : undefined }
      : undefined,
    update,
    followCaret: () => (menu.query.value === null ? undefined : update()),
    close,
    handle(key, step) {
      if (menu.query.value === null) return false;
      if (key === "Escape" && isOpen) close();
      else if (key === "Enter" || (key === "Tab" && isOpen)) void acceptActive(key);
      else if (step && isOpen) menu.move(step);
      else return false;
      return true;
    },
  };
}

function Hint({ command: { name, argumentHint } }: { command: SlashCommand }): VNode {
  return (
    <p class="command-hint" role="status">
      /{name} {argumentHint}
    </p>
  );
}

function CommandList({ menu, accept }: { menu: SlashMenu; accept: (command: SlashCommand) => void }): VNode {
  return (
    <SuggestionList
      kind="command"
      label="Commands"
      class="mentions commands"
      items={menu.matches.value}
      active={menu.active.value}
      titleOf={({ kind, description }) => `${KINDS[kind].noun}: ${description}`}
      accept={accept}
    >
      {({ kind, name, argumentHint, description }) => (
        <>
          <Icon name={KINDS[kind].icon} />
          <span class="ellipsis">
            /{name} <span class="aside">{argumentHint}</span>
          </span>
          <span class="aside ellipsis">{description}</span>
        </>
      )}
    </SuggestionList>
  );
}

// Reads one file of hooks, as Claude Code, Codex or Copilot spells it.
import { homedir } from "node:os";
import { resolve } from "node:path";
import * as z from "zod";
import { invalid, messageOf, parseInput } from "../../base/errors.ts";
import { parseJsonc } from "../../base/jsonc.ts";
import { clip } from "../../base/text.ts";
import { digest } from "../../os/digest.ts";
import { inGitForWindows, IS_WINDOWS } from "../../os/windows.ts";
import { expand } from "../../sandbox/programs.ts";
import { SystemText } from "../../tools/arguments.ts";
import { type Dialect, type Hook, HOOK_EVENTS, type HookEvent, type HookSource } from "./hook.ts";
import { Matcher } from "./matcher.ts";

const MAX_ENTRIES = 100;
const MAX_TIMEOUT_SECONDS = 86_400;
const DEFAULT_SECONDS = { grouped: 600, copilot: 30 };

const EVENTS_BY_NAME = new Map<string, HookEvent>([
  ...HOOK_EVENTS.map((event) => [event.toLowerCase(), event] as const),
  ["userpromptsubmitted", "UserPromptSubmit"],
  ["agentstop", "Stop"],
]);

const Text = SystemText.max(10_000);
const Seconds = z.union([z.number(), z.string().transform(Number)]).pipe(z.number().positive());
const Fields = z.record(z.string(), z.unknown(), { error: "Expected an object" });
const File = z.looseObject({ hooks: Fields.nullish(), disableAllHooks: z.boolean().nullish() });
const Group = z.object({ matcher: Text.nullish(), hooks: z.array(z.unknown()) });
const Entry = z
  .object({
    type: z.string().trim(),
    matcher: Text,
    if: Text,
    command: Text,
    commandWindows: Text,
    shell: Text,
    bash: Text,
    powershell: Text,
    windows: Text,
    linux: Text,
    osx: Text,
    exec: Text,
    args: z.array(Text).max(100),
    cwd: Text,
    env: z.record(z.string().regex(/^[A-Za-z_]\w*$/), z.union([Text, z.number(), z.boolean()]).transform(String)),
    timeout: Seconds,
    timeoutSec: Seconds,
    async: z.boolean(),
  })
  .partial();
type Entry = z.infer<typeof Entry>;

/** A file or an entry that was left out. */
export interface SkippedHook {
  file: string;
  name: string;
  why: string;
  /** It is a mistake, and not another product's feature. */
  isFault: boolean;
}

export interface HookList {
  hooks: Hook[];
  skipped: SkippedHook[];
  /** What a file says, if it has this key. */
  disableAllHooks?: boolean | undefined;
}

export function everyHook({ file }: HookSource, why: string): SkippedHook {
  return { file, name: "Every hook", why, isFault: false };
}

/** An entry that has not been checked yet. Copilot's stand alone, and the others' are in groups. */
interface Listed {
  value: unknown;
  group?: { matcher?: string | null | undefined };
}

function entriesIn(value: unknown, subject: string): Listed[] {
  if (typeof value !== "object" || value === null || !("hooks" in value)) return [{ value }];
  const group = parseInput(Group, value, subject);
  return group.hooks.map((each) => ({ value: each, group }));
}

/** One word of a script. Its variables are left for the hook's own shell, which is not given the models' keys. */
function quoted(text: string, isPowerShell: boolean): string {
  const special = isPowerShell
    ? /\$\{(\w+)\}|\$([A-Za-z_]\w*)|["`$\u201c-\u201e]/g
    : /\$\{(\w+)\}|\$([A-Za-z_]\w*)|["`$\\]/g;
  const inside = text.replace(special, (found, braced?: string, bare?: string) => {
    const name = braced ?? bare;
    if (name === undefined) return (isPowerShell ? "`" : "\\") + found;
    return isPowerShell ? `\${env:${name}}` : `\${${name}}`;
  });
  return `"${inside}"`;
}

const asksForPowerShell = ({ shell }: Entry): boolean => shell?.toLowerCase() === "powershell";

/** On Windows, Claude Code runs a plain `command` in Git's bash, and people write it for that. */
function gitBashFor(entry: Entry, dialect: Dialect): string | undefined {
  const forWindows = entry.powershell ?? entry.windows ?? entry.commandWindows ?? entry.exec ?? entry.args;
  const isForBash = dialect === "claude" && forWindows === undefined && !asksForPowerShell(entry);
  return isForBash ? inGitForWindows("bin/bash.exe") : undefined;
}

function commandOf(entry: Entry): string | undefined {
  const program = entry.exec ?? (entry.args && entry.command);
  if (program) {
    const words = [program, ...(entry.args ?? [])].map((word) => quoted(word, IS_WINDOWS));
    return (IS_WINDOWS ? "& " : "") + words.join(" ");
  }
  if (IS_WINDOWS) return entry.powershell ?? entry.windows ?? entry.commandWindows ?? entry.command;
  // To bash, PowerShell is a syntax error, whose exit code 2 would block every call.
  const plain = asksForPowerShell(entry) ? undefined : entry.command;
  return entry.bash ?? (process.platform === "darwin" ? entry.osx : entry.linux) ?? plain;
}

/** Gives the reason instead, for an entry of a kind that does not run here. Throws for a faulty one. */
function hookOf({ value, group }: Listed, spelling: string, event: HookEvent, source: HookSource): Hook | string {
  const subject = `${spelling} hook in ${source.file}`;
  const given = Object.entries(parseInput(Fields, value, subject)).filter(([, field]) => field !== null);
  const entry = parseInput(Entry, Object.fromEntries(given), subject);
  const { type = "command" } = entry;
  if (type.toLowerCase() !== "command") return `Only command hooks run here, and its type is ${clip(type, 40)}.`;

  const command = commandOf(entry);
  if (!command?.trim()) {
    if (asksForPowerShell(entry) || (entry.bash ?? entry.powershell ?? entry.windows ?? entry.linux ?? entry.osx))
      return "It has no command for this system.";
    throw invalid(`Invalid ${subject}. Give it a "command".`);
  }
  const dialect = !group && /^[a-z]/.test(spelling) ? "copilot" : source.dialect;
  let matcher: Matcher;
  try {
    matcher = new Matcher(group?.matcher ?? entry.matcher ?? "", dialect === "copilot");
  } catch (error) {
    throw invalid(`Invalid ${subject}. matcher: ${clip(messageOf(error), 200)}`);
  }
  const seconds = entry.timeoutSec ?? entry.timeout ?? DEFAULT_SECONDS[group ? "grouped" : "copilot"];
  const shell = gitBashFor(entry, dialect);
  const isPowerShell = IS_WINDOWS && !shell;
  // The hook's own shell sets them, so they cannot act on the programs that confine it.
  const assignments = Object.entries(entry.env ?? {}).map(
    ([name, text]) => `${isPowerShell ? "$env:" : "export "}${name}=${quoted(text, isPowerShell)}; `,
  );
  if (isPowerShell && /\$\{?CLAUDE_PROJECT_DIR/.test(command))
    assignments.push("$CLAUDE_PROJECT_DIR=$env:CLAUDE_PROJECT_DIR; ");
  return {
    fingerprint: digest([event, dialect, matcher.text, entry]),
    source,
    event,
    dialect,
    matcher,
    condition: entry.if,
    command,
    script: assignments.join("") + command,
    shell,
    cwd: resolve(source.project, expand(entry.cwd ?? ".", { HOME: homedir(), CLAUDE_PROJECT_DIR: source.project })),
    timeoutSeconds: Math.min(seconds, MAX_TIMEOUT_SECONDS),
    isAsync: entry.async ?? false,
  };
}

/** A faulty entry is skipped, and the rest load. */
function hooksOfEvent(spelling: string, value: unknown, source: HookSource): (Hook | SkippedHook)[] {
  const { file } = source;
  const skip = (why: string, isFault = false): SkippedHook => ({ file, name: clip(spelling, 60), why, isFault });
  const event = EVENTS_BY_NAME.get(spelling.toLowerCase());
  if (!event) return [skip(`There is no such event here. The events are ${HOOK_EVENTS.join(", ")}.`)];

  const faults: SkippedHook[] = [];
  const unlessFaulty = <Result>(read: () => Result[]): Result[] => {
    try {
      return read();
    } catch (error) {
      faults.push(skip(messageOf(error), true));
      return [];
    }
  };
  const subject = `list of ${spelling} hooks in ${file}`;
  const read = unlessFaulty(() => parseInput(z.array(z.unknown()).max(MAX_ENTRIES * 10), value ?? [], subject))
    .flatMap((each) => unlessFaulty(() => entriesIn(each, subject)))
    .slice(0, MAX_ENTRIES + 1)
    .flatMap((listed) => unlessFaulty(() => [hookOf(listed, spelling, event, source)]));
  return [...faults, ...read.map((hook) => (typeof hook === "string" ? skip(hook) : hook))];
}

/** Throws if the file as a whole makes no sense. */
export function parseHookFile(text: string, source: HookSource): HookList {
  const { file } = source;
  const { hooks: events, disableAllHooks, ...rest } = parseInput(File, parseJsonc(text, file), `file ${file}`);
  const misplaced = Object.keys(rest).find((key) => EVENTS_BY_NAME.has(key.toLowerCase()) || /^hooks$/i.test(key));
  if (misplaced) throw invalid(`${file} has "${misplaced}" at its top. Put each event under the key "hooks".`);
  if (disableAllHooks) {
    const skipped = events ? [everyHook(source, "The file sets disableAllHooks.")] : [];
    return { hooks: [], skipped, disableAllHooks };
  }

  const all = Object.entries(events ?? {})
    .slice(0, MAX_ENTRIES + 1)
    .flatMap(([spelling, value]) => hooksOfEvent(spelling, value, source));
  if (all.length > MAX_ENTRIES) throw invalid(`${file} lists more than ${MAX_ENTRIES} hooks. Remove some.`);
  const [hooks, skipped] = [all.filter((each) => "event" in each), all.filter((each) => "why" in each)];
  return { hooks, skipped, disableAllHooks: disableAllHooks ?? undefined };
}

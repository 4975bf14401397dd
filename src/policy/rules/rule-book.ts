import { setImmediate } from "node:timers/promises";
import { clip } from "../../base/text.ts";
import { baseName, literal, programName, type Source, type Word } from "../script/command.ts";
import { readArgv, readScript, type Script, type ScriptText, textOf } from "../script/script.ts";
import { dialectOf } from "../script/wrappers.ts";
import { type Loss, lossOf } from "./destructive.ts";
import { isSystemProgram, type LoadedFile, type Match, Matcher } from "./matcher.ts";
import { propose } from "./proposal.ts";
import { findReadOnly } from "./read-only.ts";
import {
  DECISIONS,
  type NetworkRule,
  normalHost,
  type Problem,
  type Protocol,
  type Rule,
  type RuleDecision,
} from "./rule-set.ts";

export interface Finding {
  decision: RuleDecision | "none";
  /** One sentence that names the deciding rule, or what cannot be known. Empty for `none`. */
  why: string;
}

/** A matched rule, in the shape that Codex prints. */
interface MatchedRule {
  prefixRuleMatch: {
    matchedPrefix: string[];
    decision: RuleDecision;
    resolvedProgram?: string;
    justification?: string;
  };
}

export interface Judgement extends Finding {
  matchedRules: MatchedRule[];
  /** Every command is allowed by the user's file of commands that run outside the sandbox. */
  unconfined: boolean;
  /** A plain script of commands that only read inside the workspace. Never true where a rule asks or forbids. */
  readOnly: boolean;
  /** Each command either only reads inside the workspace, or is allowed by a rule. */
  readsOrIsAllowed: boolean;
  /** What it deletes or discards, as `rm -r` and `git reset --hard` do. */
  loss: Loss | undefined;
  text: ScriptText;
  /** The prefix for "always allow". There is none where a rule asks or forbids, or where no rule could allow. */
  proposal: string[] | undefined;
}

export interface RuleBookPaths {
  home: string;
  binDir: string;
  workspace: string;
}

const NONE: Finding = { decision: "none", why: "" };
const COMMANDS_PER_YIELD = 100;
const VERBS = { allow: "allows", prompt: "asks before", forbidden: "forbids" };
/** Programs that take what is typed as data, and have no way to start a shell. */
const NOT_SHELLS = new Set(
  "cat tee head tail wc sort grep read sleep echo printf cd pwd true stty rm cp mv".split(" "),
);

const strictest = <Item>(items: readonly Item[], ruleOf: (item: Item) => Rule): Item | undefined =>
  DECISIONS.map((decision) => items.find((item) => ruleOf(item).decision === decision)).findLast(Boolean);
const prefixOf = ({ rule, words }: Match): string[] => words.slice(0, rule.pattern.length).map(({ text }) => text);
const quoted = (words: readonly string[]): string => `\`${clip(words.join(" "), 120)}\``;

/** Yields to the event loop now and then, since a thousand commands may each be compared with thousands of rules. */
async function matchEach<Command>(commands: Command[], match: (command: Command) => Match[]): Promise<Match[][]> {
  const matches: Match[][] = [];
  for (const command of commands) if (matches.push(match(command)) % COMMANDS_PER_YIELD === 0) await setImmediate();
  return matches;
}

/** The matches that ask or forbid. A computed word may fit any number of rules, of which the strictest is enough. */
function restricting(matches: readonly Match[]): Match[] {
  const restrictive = matches.filter(({ rule }) => rule.decision !== "allow");
  const possible = strictest(restrictive, ({ rule }) => rule);
  return restrictive.filter((match) => match.certain || match === possible);
}

function cite({ decision, justification, file, line }: Rule, subject: string): Finding {
  const reason = justification === undefined ? "" : `: ${justification.trim().replace(/\.$/, "")}`;
  return { decision, why: `The rule at ${file}:${line} ${VERBS[decision]} ${subject}${reason}.` };
}

function report(match: Match): MatchedRule {
  const { rule, resolvedProgram } = match;
  const matchedPrefix = prefixOf(match).map((word, at) => (at === 0 && resolvedProgram ? baseName(word) : word));
  return {
    prefixRuleMatch: { matchedPrefix, decision: rule.decision, resolvedProgram, justification: rule.justification },
  };
}

/** If `argv` is `[shell, "-c", script]`, gives the script, and the whole argv as a rule would spell it. */
function shellCall(argv: readonly string[]): { source: Source; whole: string[] } | undefined {
  const [shell = "", text] = [argv[0], argv.at(-1)];
  const dialect = dialectOf(shell);
  const flags = argv.slice(1, -1).join(" ");
  const expected = dialect === "powershell" ? /^(-(NoLogo|NoProfile|NonInteractive) )*-c(ommand)?$/i : /^-l?c( --)?$/;
  if (!dialect || text === undefined || !expected.test(flags) || /^(fish|t?csh)$/.test(programName(shell)))
    return undefined;
  return { source: { dialect, text }, whole: [shell, ...flags.split(" ").filter((flag) => flag !== "--"), text] };
}

/** The rules of every file at one moment. */
export class RuleBook {
  readonly problems: Problem[];
  readonly #places: RuleBookPaths;
  readonly #matcher: Matcher;
  readonly #hosts: Map<string, NetworkRule[]>;

  constructor(files: readonly LoadedFile[], places: RuleBookPaths) {
    this.problems = files.flatMap(({ rules }) => rules.problem ?? []);
    this.#places = places;
    this.#matcher = new Matcher(files, places.workspace);
    const hosts = files.flatMap(({ origin, rules }) =>
      rules.hosts.filter(({ decision }) => origin !== "workspace" || decision !== "allow"),
    );
    this.#hosts = Map.groupBy(hosts, ({ host }) => host);
  }

  /** `suggested` is the model's prefix for "always allow", and `cwd` the folder that the command runs in. */
  async judge(
    argv: readonly string[],
    suggested?: string[],
    cwd = this.#places.workspace,
    stdin?: string,
  ): Promise<Judgement> {
    const matcher = this.#matcher;
    const call = matcher.mayBePlanted(argv[0] ?? "") ? undefined : shellCall(argv);
    const { binDir, workspace, home } = this.#places;
    const script = await (call ? readScript(call.source, binDir, stdin) : readArgv(argv, binDir, stdin));
    const isPowerShell = dialectOf(argv[0] ?? "") === "powershell";
    const match = (words: readonly string[]): Match[] => matcher.match(words.map(literal), isPowerShell);
    // A rule that names only the shell does not apply to a plain script. One that spells the whole script out does.
    const onWhole = call
      ? match(call.whole).filter(({ rule }) => !script.plain || rule.pattern.length === call.whole.length)
      : [];
    const perCommand = script.plain && (await matchEach(script.plain, match));

    const direct = [...onWhole, ...(perCommand?.flat() ?? [])];
    const judgement = await this.#restrict(script, cwd, isPowerShell, onWhole, script.doubt ? [] : direct);
    // A rule names a program's arguments, and says nothing of what its input could make it do.
    if (judgement.decision !== "none" || script.doubt || stdin !== undefined) return judgement;

    const allowedBy = (counts: (match: Match) => boolean): Match | undefined =>
      onWhole.find(counts) ??
      (perCommand?.every((matches) => matches.some(counts)) ? perCommand[0]?.find(counts) : undefined);
    const isOwnShell = !call || baseName(call.whole[0] ?? "") === call.whole[0] || isSystemProgram(call.whole[0] ?? "");
    const unconfined = isOwnShell ? allowedBy(({ origin }) => origin === "unconfined") : undefined;
    const allowed = unconfined ?? allowedBy(() => true);
    // If every command is allowed, the only question left is about leaving the sandbox, so the proposal must cover them
    // all.
    const uncovered = script.plain?.filter((_, at) => allowed !== undefined || perCommand?.[at]?.length === 0);
    const reads = isOwnShell ? findReadOnly(script, { workspace, home, cwd, isPowerShell }) : [];
    const needRules = script.plain?.filter((_, at) => !reads[at] && perCommand?.[at]?.length === 0);
    const proposal = propose(needRules?.length && !allowed ? needRules : uncovered, call?.whole, suggested);
    // A rule for a program's path would exempt that path from the restrictive rules for its base name.
    const [program = ""] = proposal ?? [];
    const shadows = proposal !== call?.whole && baseName(program) !== program && matcher.restricts(program);
    return {
      ...judgement,
      ...(allowed && cite(allowed.rule, quoted(prefixOf(allowed)))),
      unconfined: unconfined !== undefined,
      readOnly: reads.length > 0 && reads.every(Boolean),
      readsOrIsAllowed: needRules?.length === 0,
      proposal: shadows ? call?.whole : proposal,
    };
  }

  /** Judges text typed into the terminal of the running command `typedTo`. */
  async judgeInput(text: string, typedTo: readonly string[]): Promise<Judgement> {
    const { binDir } = this.#places;
    const call = shellCall(typedTo);
    const receiver = await (call ? readScript(call.source, binDir) : readArgv(typedTo, binDir));
    const programs = receiver.commands.map(([program]) => programName(program?.text ?? ""));
    const isPowerShell = [typedTo[0] ?? "", ...programs].some((program) => dialectOf(program) === "powershell");
    const mayBeShell =
      receiver.doubt !== undefined || programs.length === 0 || !programs.every((name) => NOT_SHELLS.has(name));
    // oxlint-disable-next-line no-control-regex -- Ctrl+C and Ctrl+D
    const isSignal = /^[\x03\x04]?$/.test(text);
    // oxlint-disable-next-line no-control-regex -- Enter, and the keys that drop a line
    const lines = isSignal ? "" : text.replace(/[\r\x03\x04\x15]/g, "\n");
    const typed = await readScript({ dialect: isPowerShell ? "powershell" : "bash", text: lines }, binDir);
    // A command can be typed a piece at a time, or edited by keys, so no piece shows what will run.
    const doubt = mayBeShell && !isSignal ? "it is typed to a program that may be a shell" : undefined;
    const judgement = await this.#restrict({ ...typed, doubt }, this.#places.workspace, isPowerShell, [], []);
    if (mayBeShell) return judgement;
    return { ...judgement, ...(judgement.decision === "forbidden" ? {} : NONE), loss: undefined };
  }

  judgeHost(host: string, protocol: Protocol): Finding {
    const rules = this.#hosts.get(normalHost(host) ?? "")?.filter((rule) => rule.protocol === protocol);
    const rule = strictest(rules ?? [], (each) => each);
    return rule ? cite(rule, `${protocol} to ${rule.host}`) : NONE;
  }

  /** Applies the `prompt` and `forbidden` rules to a script. The `allow` matches in `direct` are only reported. */
  async #restrict(
    script: Script,
    cwd: string,
    isPowerShell: boolean,
    onWhole: Match[],
    direct: Match[],
  ): Promise<Judgement> {
    const match = (words: Word[]): Match[] => restricting(this.#matcher.match(words, isPowerShell));
    const restrictive = [
      restricting(onWhole),
      ...(await matchEach([...script.commands, ...script.aliases], match)),
    ].flat();
    const certain = restrictive.filter((each) => each.certain);
    const deciding = strictest(certain, ({ rule }) => rule);
    const possible = strictest(restrictive, ({ rule }) => rule);

    let finding = NONE;
    if (deciding) {
      finding = cite(deciding.rule, quoted(prefixOf(deciding)));
    } else if (possible) {
      const { why } = cite(possible.rule, quoted(possible.rule.pattern.map((words) => words.join("|"))));
      finding = {
        decision: "prompt",
        why: `A word of ${quoted(prefixOf(possible))} is computed, and t${why.slice(1)}`,
      };
    } else if (script.doubt && this.#matcher.isRestrictive) {
      finding = { decision: "prompt", why: `The rules cannot tell what this runs, because ${script.doubt}.` };
    }
    return {
      ...finding,
      matchedRules: [...direct.filter(({ rule }) => rule.decision === "allow"), ...certain].map(report),
      unconfined: false,
      readOnly: false,
      readsOrIsAllowed: false,
      loss: lossOf(script, cwd),
      text: textOf(script),
      proposal: undefined,
    };
  }
}

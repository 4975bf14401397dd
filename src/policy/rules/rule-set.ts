// Turns the text of one .rules file into rules.

import path from "node:path";
import { baseName } from "../script/command.ts";
import { evaluate, type HostFunction } from "./starlark/evaluate.ts";
import { fail, StarlarkError } from "./starlark/syntax.ts";
import { asString, bind, type StepBudget, type Value } from "./starlark/values.ts";

const MAX_RULES = 20_000;
/** From the least strict to the most. */
export const DECISIONS = ["allow", "prompt", "forbidden"] as const;
const PROTOCOLS = ["http", "https", "socks5_tcp", "socks5_udp"] as const;
export type RuleDecision = (typeof DECISIONS)[number];
export type Protocol = (typeof PROTOCOLS)[number];

export interface Rule {
  decision: RuleDecision;
  justification: string | undefined;
  file: string;
  line: number;
}

export interface PrefixRule extends Rule {
  /** The alternatives for each word. */
  pattern: string[][];
}

export interface NetworkRule extends Rule {
  host: string;
  protocol: Protocol;
}

/** Lines and columns count from 1. */
export interface Problem {
  file: string;
  line: number;
  column: number;
  message: string;
}

export interface RuleSet {
  prefixes: PrefixRule[];
  hosts: NetworkRule[];
  /** The paths at which a program counts as its base name. */
  executables: Map<string, string[]>;
  /** A file with a problem has no rules. */
  problem?: Problem;
}

const noRules = (): RuleSet => ({ prefixes: [], hosts: [], executables: new Map() });

export const unusable = (file: string, message: string, place = { line: 1, column: 1 }): RuleSet => ({
  ...noRules(),
  problem: { file, ...place, message },
});

export const describeProblem = ({ file, line, column, message }: Problem): string =>
  `${file}:${line}:${column}: ${message}`;

/** One host as a URL would spell it, without a port or a final dot. Undefined for anything else. */
export function normalHost(written: string): string | undefined {
  const host = written.trim();
  const url = `http://${/^[^[]*:.*:/.test(host.slice(0, 64)) ? `[${host}]` : host}`;
  if (/[\s/\\*?#@]/.test(host) || !URL.canParse(url)) return undefined;
  return new URL(url).hostname.replace(/^\[|\]$|\.$/g, "") || undefined;
}

function oneOf<Choice extends string>(name: string, value: Value | undefined, choices: readonly Choice[]): Choice {
  const found = choices.find((choice) => choice === value);
  const given = typeof value === "string" ? `, not ${JSON.stringify(value.slice(0, 50))}` : "";
  return found ?? fail(`${name} must be one of ${choices.map((choice) => `"${choice}"`).join(", ")}${given}.`);
}

function listOf(name: string, value: Value | undefined, budget: StepBudget): Value[] {
  return Array.isArray(value) ? budget.charge(value) : fail(`${name} must be a list.`);
}

function wordsOf(name: string, value: Value | undefined, budget: StepBudget): string[] {
  const words = listOf(name, value, budget).map((word) => budget.charge(asString(word)));
  return words.length > 0 ? words : fail(`${name} cannot be empty.`);
}

/** Splits an example as a shell would, with no expansion. */
function splitExample(example: string): string[] {
  const piece = /'([^']*)'|"((?:[^"\\]|\\.)*)"|\\(.)|([^\s'"\\]+)|(\s+)|./gs;
  const words: string[] = [];
  let word: string | undefined;
  for (const [, single, double, escaped, bare, blank] of `${example} `.matchAll(piece)) {
    if (word === undefined && bare?.startsWith("#")) break;
    if (blank === undefined) {
      const text = single ?? double?.replace(/\\([$`"\\])/g, "$1") ?? escaped ?? bare;
      word = (word ?? "") + (text ?? fail("An example has a quote that never closes."));
    } else if (word !== undefined) {
      words.push(word);
      word = undefined;
    }
  }
  return words;
}

function checkExamples(name: "match" | "not_match", examples: Value, pattern: string[][], budget: StepBudget): void {
  for (const example of listOf(name, examples ?? [], budget)) {
    const words = wordsOf(
      "An example",
      typeof example === "string" ? splitExample(budget.charge(example)) : example,
      budget,
    );
    const fits = (word: string | undefined, at: number): boolean =>
      word !== undefined && budget.charge(pattern[at] ?? []).includes(word);
    const matches = pattern.every((_, at) => fits(words[at], at) || (at === 0 && fits(baseName(words[0] ?? ""), 0)));
    if (matches !== (name === "match"))
      fail(
        `The ${name} example ${JSON.stringify(words.join(" ").slice(0, 200))} ${matches ? "matches" : "does not match"} this rule.`,
      );
  }
}

function placeFinder(source: string): (offset: number) => { line: number; column: number } {
  const starts = [0, ...source.matchAll(/\n/g).map(({ index }) => index + 1)];
  return (offset) => {
    let [low, high] = [0, starts.length];
    while (high - low > 1) {
      const middle = (low + high) >> 1;
      if ((starts[middle] ?? 0) <= offset) low = middle;
      else high = middle;
    }
    return { line: low + 1, column: offset - (starts[low] ?? 0) + 1 };
  };
}

export async function readRuleSet(file: string, text: string): Promise<RuleSet> {
  if (text.includes("\0")) return unusable(file, "The file is not UTF-8 text. Save it as UTF-8.");
  const source = text.replace(/\r\n?/g, "\n");
  const placeOf = placeFinder(source);
  const rules = noRules();

  function rule(decision: Value | undefined, reason: Value, offset: number): Rule {
    if (rules.prefixes.length + rules.hosts.length >= MAX_RULES) fail(`A file can hold at most ${MAX_RULES} rules.`);
    const justification = reason === null ? undefined : asString(reason);
    if (justification?.trim() === "") fail("justification cannot be blank. Leave it out instead.");
    return { decision: oneOf("decision", decision, DECISIONS), justification, file, line: placeOf(offset).line };
  }

  const functions: Record<string, HostFunction> = {
    prefix_rule(args, keywords, { offset, budget }) {
      const parameters = ["pattern", "decision", "match", "not_match", "justification"];
      const [words, decision, match = null, notMatch = null, reason = null] = bind(
        "prefix_rule",
        parameters,
        args,
        keywords,
      );
      const pattern = listOf("pattern", words, budget).map((word) =>
        wordsOf("A list of alternatives", Array.isArray(word) ? word : [word], budget),
      );
      if (pattern.length === 0) fail("pattern cannot be empty.");
      rules.prefixes.push({ ...rule(decision ?? "allow", reason, offset), pattern });
      checkExamples("match", match, pattern, budget);
      checkExamples("not_match", notMatch, pattern, budget);
    },
    network_rule(args, keywords, { offset, budget }) {
      const parameters = ["host", "protocol", "decision", "justification"];
      const [host, protocol, decision, reason = null] = bind("network_rule", parameters, args, keywords);
      rules.hosts.push({
        ...rule(decision === "deny" ? "forbidden" : decision, reason, offset),
        host:
          normalHost(budget.charge(asString(host))) ??
          fail("host must be one name or address, with no wildcard, scheme or path."),
        protocol: oneOf("protocol", protocol, PROTOCOLS),
      });
    },
    host_executable(args, keywords, { budget }) {
      const [given, listed] = bind("host_executable", ["name", "paths"], args, keywords);
      const name = asString(given);
      if (name === "" || baseName(name) !== name) fail("name must be a program's name, with no folder.");
      const paths = listOf("paths", listed, budget).map((each) => budget.charge(asString(each)));
      for (const each of paths) {
        if (!path.win32.isAbsolute(each) || ![name, `${name}.exe`].includes(baseName(each)))
          fail(`Each path must be absolute and end in ${name}, unlike ${each}.`);
      }
      rules.executables.set(
        name,
        paths.map((each) => path.normalize(each)),
      );
    },
  };

  try {
    await evaluate(source, functions);
    return rules;
  } catch (error) {
    if (!(error instanceof StarlarkError)) throw error;
    return unusable(file, error.message.slice(0, 500), placeOf(error.offset ?? 0));
  }
}

import path from "node:path";
import { parseArgs } from "node:util";
import { codexRulesFolder, importRules } from "../gate/rules/import.ts";
import type { BookPlaces } from "../gate/rules/rule-book.ts";
import { readRuleBook, RuleFiles } from "../gate/rules/rule-files.ts";
import { describeProblem } from "../gate/rules/rule-set.ts";
import { CodeModeError, messageOf } from "../protocol/errors.ts";

const FLAGS = {
  rules: { type: "string", short: "r", multiple: true },
  pretty: { type: "boolean" },
  // Codex's flag, for what is always done here.
  "resolve-host-executables": { type: "boolean" },
  help: { type: "boolean", short: "h" },
} as const;

export type PolicyJob =
  | { command: "policy check"; files: string[]; argv: string[]; pretty: boolean }
  | { command: "policy import" };

const misuse = (message: string): CodeModeError => new CodeModeError("invalid_input", message);

/** Parses what follows `policy` on the command line. */
export function parsePolicyLine(args: string[]): PolicyJob | { command: "help" } {
  let parsed;
  try {
    parsed = parseArgs({ args, options: FLAGS, allowPositionals: true });
  } catch (error) {
    throw misuse(messageOf(error));
  }
  const { rules = [], pretty = false, help } = parsed.values;
  const [action, ...argv] = parsed.positionals;
  if (help) return { command: "help" };
  if (action === "import") {
    if (args.length > 1) throw misuse("policy import takes no arguments. CODEX_HOME says where Codex's files are.");
    return { command: "policy import" };
  }
  if (action !== "check") throw misuse("Follow policy with check or import.");
  if (argv.length === 0) throw misuse("Give the command to check, after --.");
  return { command: "policy check", files: rules, argv, pretty };
}

/** `code-mode policy`. Returns whether every rules file loaded. */
export async function doPolicyJob(job: PolicyJob, places: BookPlaces): Promise<boolean> {
  if (job.command === "policy import") {
    const { lines, problems } = await importRules(codexRulesFolder(), places.home);
    process.stdout.write(`${lines.join("\n")}\n`);
    return problems.length === 0;
  }
  const files = job.files.map((file) => path.resolve(file));
  const book = await (files.length > 0
    ? readRuleBook(files, places)
    : new RuleFiles({ ...places, trusted: () => true }).current());
  for (const problem of book.problems) process.stderr.write(`${describeProblem(problem)}\n`);
  if (book.problems.length > 0) return false;

  const { matchedRules, decision, why } = await book.judge(job.argv);
  const answer = decision === "none" ? { matchedRules } : { matchedRules, decision };
  process.stdout.write(`${JSON.stringify(answer, undefined, job.pretty ? 2 : undefined)}\n`);
  if (why) process.stderr.write(`${why}\n`);
  return true;
}

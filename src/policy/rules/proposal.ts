import { programName } from "../script/command.ts";
import { runsOthers } from "../script/wrappers.ts";

const MAX_LENGTH = 4096;
const INTERPRETER =
  /^(python|pypy|py|pythonw|node|nodejs|deno|bun|tsx|ts-node|ruby|perl|php|lua|luajit|julia|rscript|r|java|osascript|[gm]?awk|sed|npx|bunx|pnpx|uvx|ssh)[\d.]*$/;
/** Programs that do too much to be allowed whole, and the subcommands by which they run any other. */
const MULTI_TOOL =
  /^(git|npm|pnpm|yarn|uv|pipx?|pip3|poetry|pipenv|conda|bundle|cargo|go|dotnet|docker|podman|kubectl|gh|rm|remove-item|curl|wget)$/;
const RUNS_ANYTHING = new Set(["run", "exec", "x", "dlx", "eval"]);

/** Whether a rule for this prefix would allow nearly anything. */
function isTooBroad([program = "", ...args]: readonly string[], isWhole: boolean): boolean {
  const name = programName(program);
  const operands = args.filter((arg) => !arg.startsWith("-"));
  if (runsOthers(name) && !isWhole) return true;
  if (isWhole && args.length > 0 && args.every((arg) => /^--(version|help)$/.test(arg))) return false;
  // An option's value looks like an operand, so the prefix must end in one that follows no unknown option.
  if (INTERPRETER.test(name) || runsOthers(name)) {
    const last = args.at(-1) ?? "-";
    return isWhole
      ? operands.length === 0
      : last.startsWith("-") || /^-(?!m$)/.test(args.at(-2) ?? "") || RUNS_ANYTHING.has(last);
  }
  if (!MULTI_TOOL.test(name)) return false;
  const isBare = operands.length === 0 || (!isWhole && args[0]?.startsWith("-") === true);
  return isBare || (operands.length === 1 && RUNS_ANYTHING.has(operands[0] ?? "") && !/^(cargo|dotnet)$/.test(name));
}

/**
 * The prefix that "always allow" would write. `uncovered` are the plain commands that no rule allows yet, and `whole`
 * is the argv of a shell with its script.
 */
export function propose(
  uncovered: readonly string[][] | undefined,
  whole: string[] | undefined,
  suggested: string[] | undefined,
): string[] | undefined {
  const covers = (prefix: readonly string[]): boolean =>
    uncovered?.every((command) => prefix.every((word, at) => command[at] === word)) ?? false;
  const [first] = uncovered ?? [];
  let prefix = whole;
  if (suggested?.length && covers(suggested) && !isTooBroad(suggested, false)) prefix = suggested;
  else if (first && covers(first) && !isTooBroad(first, true)) prefix = first;
  return prefix && prefix.join(" ").length <= MAX_LENGTH ? prefix : undefined;
}

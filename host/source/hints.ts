import { distance } from "fastest-levenshtein";
import { mebibytes } from "../../src/protocol/host/limits.ts";

export interface CellError {
  description: string;
  /** The source line that it points to, or nothing. */
  line: string;
  source: string;
  toolNames: string[];
  memoryBytes: number;
}

const SHELL_COMMAND = new RegExp(
  "^(#!.*sh\\b|`{3,}(\\w*sh|shell|console|powershell|cmd)\\b|\\$ |\\.{1,2}/\\w|[A-Z_]+=\\S+ +[a-z]|[a-z][\\w.-]* +--?[a-z][\\w-]*(=| +[^\\s=(]|\\s*$)|" +
    "(awk|bash|bun|cargo|cat|cd|chmod|cp|curl|df|diff|docker|du|echo|find|gh|git|go|grep|head|jq|kubectl|ls|make|mkdir|mv|node|npm|npx|" +
    "pip3?|pnpm|pwd|pytest|python3?|rg|rm|sed|sh|sort|sudo|tail|tar|touch|tree|tsc|uv|wc|which|yarn)(\\s*$|\\s+[^\\s=(]))",
  "m",
);
const PYTHON =
  /^(`{3,}py|def \w+\(|from [\w.]+ import |import \w+(, \w+)*\s*$|(for|with|if|while) .*:\s*$)|\bfor \w+ in range\(/m;
const MODULES = /^(require|module|exports|fs|path|os|child_process|Deno|Bun|__dirname|__filename)$/;
const NETWORK = /^(fetch|XMLHttpRequest|WebSocket|axios)$/;
const LEFT_OUT =
  /^(WebAssembly|SharedArrayBuffer|Atomics|FinalizationRegistry|AbortController|AbortSignal|Blob|crypto|document|window)$/;
const PAUSE = /^(sleep|delay|wait|setImmediate)$/;

const literal = (name: string): string => name.replace(/\W/g, "\\$&");

function useTools({ toolNames }: CellError, wanted: string[]): string {
  const offered = wanted.filter((name) => toolNames.includes(name)).map((name) => `tools.${name}`);
  return offered.length > 0 ? `Use ${offered.join(", ")}.` : "Use a tool: ALL_TOOLS lists them.";
}

function noModules(error: CellError): string {
  const remedy = useTools(error, ["read_file", "write_file", "list_files", "search", "exec_command"]);
  return `A cell has no modules, so no import or require, and reaches files and programs only through tools. ${remedy}`;
}

function nearestTools(name: string, toolNames: string[]): string[] {
  const plain = (text: string): string => text.toLowerCase().replaceAll("_", "");
  const wanted = plain(name);
  // Another MCP server's tool of the same name is no substitute.
  const server = /^mcp__.+?__/.exec(name)?.[0] ?? "";
  const ofServer = toolNames.filter((tool) => tool.startsWith(server));
  // Models bring longer names from other products, such as spawn_agent for agent.
  const endsIn = (tool: string): boolean => server === "" && name.endsWith(`_${tool}`);
  return (ofServer.length > 0 ? ofServer : toolNames)
    .map((tool) => ({ tool, apart: distance(wanted, plain(tool)) }))
    .filter(
      ({ tool, apart }) => apart <= Math.max(1, wanted.length / 3) || plain(tool).includes(wanted) || endsIn(tool),
    )
    .sort((one, other) => one.apart - other.apart)
    .slice(0, 3)
    .map(({ tool }) => `tools.${tool}`);
}

function otherLanguage(error: CellError): string | undefined {
  const start = error.source.trimStart().slice(0, 200);
  if (SHELL_COMMAND.exec(start)?.index === 0) {
    const remedy = error.toolNames.includes("exec_command")
      ? 'Run it with: text(await tools.exec_command({ cmd: "…" }))'
      : useTools(error, []);
    return `This looks like a shell command, but a cell is JavaScript. ${remedy}`;
  }
  return PYTHON.test(start) ? "This looks like Python, but a cell is JavaScript or TypeScript." : undefined;
}

function missingGlobal(name: string, error: CellError): string | undefined {
  if (error.toolNames.includes(name)) return `Tools are properties of tools: call tools.${name}(…).`;
  if (MODULES.test(name)) return noModules(error);
  if (NETWORK.test(name)) return `A cell has no network. ${useTools(error, ["fetch_url", "exec_command"])}`;
  if (name === "process") return `A cell has no process or environment. ${useTools(error, ["exec_command"])}`;
  if (name === "Buffer") return "A cell has no Buffer. Use Uint8Array, TextEncoder, TextDecoder, atob and btoa.";
  if (name === "print") return "Print with text(value).";
  if (LEFT_OUT.test(name)) return `${name} is left out of cells.`;
  if (PAUSE.test(name)) return "To pause: await new Promise((resolve) => setTimeout(resolve, ms))";
  if (name === "functions") return "Tools are properties of tools: call tools.NAME(…). ALL_TOOLS lists them.";
  const word = literal(name);
  if (new RegExp(`\\bnamespace ${word}\\b`).test(error.source))
    return "A namespace may hold only types. Use an object.";
  const assigned = new RegExp(`(?<![\\w$.])${word}\\s*(=[^=>]|of |in )`).test(error.line);
  return (
    otherLanguage(error) ??
    (assigned
      ? `A cell is strict: declare ${name} with const or let.`
      : "Each cell has fresh globals. To keep a value for a later cell, store it and load it.")
  );
}

function missingTool({ description, line, source, toolNames }: CellError): string | undefined {
  const named = `${description}\n${line}`.matchAll(/(?<![\w$.])tools(?:\.([\w$]+)|\[["']([^"']+)["']\])/g);
  const called = /^TypeError: ([\w$]+) is not a function/.exec(description)?.[1];
  const taken = /\{([\w$,\s]{1,1000})\}\s*=\s*tools\b/.exec(source)?.[1]?.split(/[\s,]+/) ?? [];
  const used = [
    ...named.map(([, dotted, quoted]) => dotted ?? quoted ?? ""),
    ...taken.filter((each) => each === called),
  ];
  const name = used.find((each) => !toolNames.includes(each));
  if (name === undefined) return description.includes("tools[") ? "ALL_TOOLS lists the tools." : undefined;
  // In a call such as tools.github.search, the last name is the best clue to the tool that was meant.
  const inner = new RegExp(`tools\\.${literal(name)}\\.([\\w$]+)`).exec(line)?.[1];
  const near = nearestTools(inner ?? name, toolNames);
  const advice = near.length > 0 ? `Did you mean ${near.join(" or ")}?` : "Plain JavaScript needs none.";
  return `There is no tool ${name}. ${advice} ALL_TOOLS lists them.`;
}

/** What to do about a failure that models often run into. */
export function hintFor(error: CellError): string | undefined {
  const { description, line, source } = error;
  const undefinedName = /^ReferenceError: (\S+) is not defined$/.exec(description)?.[1];
  if (undefinedName) return missingGlobal(undefinedName, error);
  if (description.startsWith("SyntaxError")) {
    return otherLanguage(error) ?? (/cannot import|import\.meta/.test(description) ? noModules(error) : undefined);
  }
  if (description === "Error: Not supported" && /\bimport\s*\(/.test(source)) return noModules(error);
  if (/^TypeError: .*(is not a function|properties of undefined)/.test(description)) return missingTool(error);
  if (
    /^RangeError: (Invalid (string|array|typed array) length|Array buffer allocation|\w+ maximum size)/.test(
      description,
    )
  ) {
    return `A cell has a memory limit of ${mebibytes(error.memoryBytes)}. Work on less data at a time.`;
  }
  if (description.startsWith("RangeError: Maximum call stack")) {
    return line.includes("...")
      ? "The cell ran out of stack memory. Spreading a long array into a call can do that: use a loop."
      : "The cell ran out of stack memory. Look for recursion that never ends.";
  }
  return undefined;
}

// Writes docs/reference.md from package.json, the flag declarations and the schemas. With --print it writes to stdout.
import { readFileSync, writeFileSync } from "node:fs";
import { registerHooks } from "node:module";
import { format } from "oxfmt";
import * as z from "zod";
import { HOST_HELP } from "../host/options.ts";
import manifest from "../package.json" with { type: "json" };
import { ALL_COMMANDS, COMMANDS, FLAGS } from "../src/frontends/terminal/flags.ts";
import { describeFlag } from "../src/frontends/terminal/help.ts";
import { APP_METHODS } from "../src/protocol/app/methods.ts";
import { HOST_LIMITS, mebibytes } from "../src/protocol/host/limits.ts";
import { askModel } from "../src/tools/ask-model.ts";
import { builtinTools } from "../src/tools/builtin.ts";
import type { Tool, ToolDeclaration } from "../src/tools/tool.ts";

const PAGE = "docs/reference.md";

/** The limits that the manual shows. The others guard against a faulty client. */
const LIMIT_LABELS: Partial<Record<keyof typeof HOST_LIMITS, string>> = {
  sourceBytes: "Cell source",
  cellMemoryBytes: "Cell memory",
  collectionEntries: "`Map` or `Set` entries",
  stringCollectionEntries: "The same, with string keys",
  cellOutputBytes: "Cell output",
  cellOutputItems: "Output items",
  cellNotifications: "Notifications",
  cellTimers: "Pending timers",
  openCalls: "Open calls in a session (more wait)",
  assuredCellCalls: "Open calls that each cell may have past that",
  cellWaitingCalls: "Waiting calls",
  callInputBytes: "Call input",
  callResultBytes: "Call result",
  storeKeyChars: "Store key length",
  storeValueBytes: "Store value",
  storeKeys: "Store keys",
  sessionStoreBytes: "A session's store",
  sessionCells: "A session's running cells",
  hostStoreBytes: "A host's stores",
  hostCells: "A host's running cells",
  hostConnections: "A host's connections",
  grpcMessageBytes: "gRPC message",
};

const code = (text: string): string => `\`${text}\``;

function table(header: string[], rows: string[][]): string {
  const line = (cells: string[]): string => `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`;
  return [header, header.map(() => "-"), ...rows].map(line).join("\n");
}

function settings(): string {
  const declared: Record<string, { default: unknown; markdownDescription: string; enum?: string[] }> =
    manifest.contributes.configuration.properties;
  const rows = Object.entries(declared).map(([name, setting]) => {
    // These two kinds of link work only in the settings editor.
    const about = setting.markdownDescription.replace(/\[(.*?)\]\(command:.*?\)/g, "$1").replace(/`#(.*?)#`/g, "`$1`");
    const others = setting.enum?.filter((value) => value !== setting.default).map(code);
    return [code(name), code(JSON.stringify(setting.default)), others ? `${about} Also ${others.join(", ")}.` : about];
  });
  return table(["Setting", "Default", "Meaning"], rows);
}

function editorCommands(): string {
  const { commands, keybindings } = manifest.contributes;
  const items = commands.map(({ command, title }) => {
    const key = keybindings.find((binding) => binding.command === command)?.key;
    const shown = key?.replace(/\b\w/g, (letter) => letter.toUpperCase());
    return `- ${title}: ${code(command)}${shown ? `, **${shown}**` : ""}`;
  });
  return items.sort().join("\n");
}

function terminalCommands(): string {
  const rows = Object.entries(COMMANDS).map(([name, [operands, about]]) => [code(`${name} ${operands}`.trim()), about]);
  return table(["`code-mode`", "Does"], rows);
}

/** One table for each set of commands that share options. */
function terminalOptions(): string {
  const groups = Map.groupBy(FLAGS, ([, { commands }]) =>
    commands.length === ALL_COMMANDS.length ? "every command" : commands.map(code).join(", "),
  );
  const tables = [...groups].map(([commands, flags]) => {
    const rows = flags.map(describeFlag).map(([usage, about]) => [code(usage), about]);
    return table([`For ${commands}`, "Meaning"], rows);
  });
  return tables.join("\n\n");
}

/** A schema's field names, with the values of an enum and the fields of what is nested. */
function outline(schema: z.core.JSONSchema._JSONSchema | undefined, depth: number): string {
  if (typeof schema !== "object" || depth === 0) return "";
  if (schema.enum) return schema.enum.map((value) => JSON.stringify(value)).join("|");
  if (schema.items && !Array.isArray(schema.items)) {
    const item = outline(schema.items, depth);
    return item && `[${item}]`;
  }
  if (!schema.properties) return "";
  const fields = Object.entries(schema.properties).map(([name, field]) => {
    const inner = outline(field, depth - 1);
    return `${name}${schema.required?.includes(name) ? "" : "?"}${inner && `: ${inner}`}`;
  });
  return `{${fields.join(", ")}}`;
}

function toolList(tools: readonly ToolDeclaration[]): string {
  const items = tools.map(({ name, bareField, input, output, outputWith }) => {
    const result = z.toJSONSchema(output);
    const parameter = bareField ?? outline(z.toJSONSchema(input, { io: "input" }), 3);
    const plain = result.type === "array" ? "string[]" : String(result.type ?? "any");
    const other = outputWith ? `, or another type with ${code(outputWith.flag)}` : "";
    return `- ${code(`${name}(${parameter})`)} gives ${code(outline(result, 2) || plain)}${other}`;
  });
  return items.join("\n");
}

/** The editor's tools import `vscode`, which exists only in the editor. Their schemas need no more than a stub of it. */
async function editorTools(): Promise<readonly Tool[]> {
  const types = readFileSync("node_modules/@types/vscode/index.d.ts", "utf8");
  const names = new Set(types.match(/(?<=^\texport (?:namespace|class|enum) )\w+/gm));
  const stub = [
    "const stub = new Proxy(function () {}, { get: () => stub, apply: () => stub, construct: () => stub });",
    ...[...names].map((name) => `export const ${name} = stub;`),
  ].join("");
  const url = `data:text/javascript,${encodeURIComponent(stub)}`;
  registerHooks({ resolve: (name, context, next) => next(name === "vscode" ? url : name, context) });
  const { EditorTools } = await import("../src/frontends/vscode/tools/editor-tools.ts");
  return new EditorTools("").all;
}

function appMethods(): string {
  const items = Object.entries(APP_METHODS).map(
    ([name, { params }]) => `- ${code(`${name} ${outline(z.toJSONSchema(params, { io: "input" }), 1)}`)}`,
  );
  return items.join("\n");
}

function hostLimits(): string {
  const items = Object.entries(LIMIT_LABELS).map(([name, label]) => {
    const value = HOST_LIMITS[name as keyof typeof HOST_LIMITS];
    return `- ${label}: ${name.endsWith("Bytes") ? mebibytes(value) : value.toLocaleString("en-US")}`;
  });
  return items.join("\n");
}

const page = `<!-- Generated by scripts/reference.ts. Do not edit. -->

# Reference

## Settings

Only your user settings count, in remote windows too. A bad value is reported and replaced by the default, or by a
stricter value where the default could allow more than you meant.

${settings()}

## Editor commands

They are in the palette under **Code Mode**. Keys other than Ctrl+Alt+K work only in the view or the scratch cell. On
macOS, press ⌘ for Ctrl. On Windows, Ctrl+Alt+K is Shift+Alt+K.

${editorCommands()}

## Terminal commands

${terminalCommands()}

${terminalOptions()}

## Environment variables

[Models](models.md#providers) lists those for keys and proxies.

- \`CODE_MODE_HOME\`: the folder for threads, rules, \`mcp.json\` and \`AGENTS.md\`; by default \`~/.code-mode\`
- \`CODE_MODE_HOST_TOKEN\`: a remote host's token
- \`CODE_MODE_SERVER_TOKEN\`: the app server's token
- \`CODE_MODE_SANDBOX_PROGRAM\`: the absolute path of a bubblewrap outside the system's folders
- \`CODE_MODE_SANDBOX\`: set to \`1\` inside the sandbox
- \`CODE_MODE_DEBUG\`: \`1\` sends the log of \`code-mode\` to stderr
- \`CODEX_HOME\`: where Codex's rules are imported from; by default \`~/.codex\`

## code-mode-host

\`\`\`text
${HOST_HELP}
\`\`\`

## Tools

[Tools](tools.md) explains them. \`?\` marks an optional field.

${toolList([...builtinTools(""), askModel])}

Only in the editor:

${toolList(await editorTools())}

## Host limits

Sizes are UTF-8 bytes of JSON text. An error names the limit that was passed.

${hostLimits()}

## App protocol requests

[Formats](formats.md#the-app-protocol) explains the protocol.

${appMethods()}
`;

const formatted = await format(PAGE, page, { printWidth: 120 });
if (process.argv.includes("--print")) process.stdout.write(formatted.code);
else writeFileSync(PAGE, formatted.code);

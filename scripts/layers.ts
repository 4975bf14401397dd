// The linter's rule for the order of imports, which docs/architecture.md describes.

import path from "node:path";

/** The folders of `src/`. Each imports only those before it. */
export const LAYERS = [
  "base",
  "os",
  "protocol",
  "models",
  "sandbox",
  "policy",
  "tools",
  "mcp",
  "gate",
  "cells",
  "journal",
  "changes",
  "agent",
  "threads",
  "server",
  "frontends",
];

/** These are all that the host and the sidebar may import. They also run where there is no Node. */
const PORTABLE = ["base", "protocol"];
const OTHER_PROGRAMS = ["host", "webview"];
/** The files directly in `src/`, which start a program and may import any layer. */
const ENTRY = "entry";

/** A file's layer or program. Undefined for tests, scripts and other files that may import anything. */
function layerOf(file: string): string | undefined {
  const [top = "", folder, name] = file.split("/");
  if (top === "src") return name === undefined ? ENTRY : folder;
  return OTHER_PROGRAMS.includes(top) ? top : undefined;
}

function mayImport(from: string, to: string): boolean {
  if (from === to) return true;
  if (OTHER_PROGRAMS.includes(from) || from === "protocol") return PORTABLE.includes(to);
  return LAYERS.includes(to) && (from === ENTRY || LAYERS.indexOf(to) < LAYERS.indexOf(from));
}

/** Why `file`, given from the repository's root, may not import `specifier`. Undefined if it may. */
function objectionTo(file: string, specifier: string): string | undefined {
  const from = layerOf(file);
  if (from === undefined) return undefined;
  if (specifier === "vscode")
    return file.startsWith("src/frontends/vscode/") ? undefined : "Only src/frontends/vscode/ imports vscode.";
  if (specifier.startsWith("node:"))
    return [...PORTABLE, "webview"].includes(from) ? `${from}/ also runs where there is no Node.` : undefined;
  const to = specifier.startsWith(".") ? layerOf(path.posix.join(file, "..", specifier)) : undefined;
  if (to === undefined || mayImport(from, to)) return undefined;
  return `${from}/ may not import ${to}/. Imports run one way: see docs/architecture.md.`;
}

/** The parts of the linter's interface that the rule uses. */
interface ImportNode {
  source?: { value?: unknown } | null;
}

interface RuleContext {
  cwd: string;
  filename: string;
  report(problem: { node: ImportNode; message: string }): void;
}

function create(context: RuleContext): Record<string, (node: ImportNode) => void> {
  const file = path.relative(context.cwd, context.filename).replaceAll(path.sep, "/");
  function check(node: ImportNode): void {
    const specifier = node.source?.value;
    const message = typeof specifier === "string" && objectionTo(file, specifier);
    if (message) context.report({ node, message });
  }
  return {
    ImportDeclaration: check,
    ImportExpression: check,
    ExportNamedDeclaration: check,
    ExportAllDeclaration: check,
    TSImportType: check,
  };
}

export default { meta: { name: "layers" }, rules: { "import-order": { create } } };

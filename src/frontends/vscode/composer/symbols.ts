import { basename } from "node:path";
import * as vscode from "vscode";
import { CodeModeError } from "../../../base/errors.ts";
import type { Attachment } from "../../../protocol/app/attachments.ts";
import { realPathOf } from "../documents.ts";
import { ownName, plainName } from "../tools/outline.ts";
import type { LanguageServices } from "../tools/services.ts";
import { outlineOf } from "../tools/targets.ts";

type SymbolAttachment = Extract<Attachment, { kind: "symbol" }>;

/** `found` are all the results of the search that gave `symbol`. */
export function symbolAttachment(
  symbol: vscode.SymbolInformation,
  found: vscode.SymbolInformation[],
): SymbolAttachment {
  const { name, containerName, location } = symbol;
  const namesakesAbove = found.filter(
    (other) =>
      other.name === name &&
      other.containerName === containerName &&
      other.location.uri.path === location.uri.path &&
      other.location.range.start.isBefore(location.range.start),
  );
  const [label, container] = [plainName(name), plainName(containerName ?? "")];
  return { kind: "symbol", label, path: realPathOf(location.uri), container, nth: namesakesAbove.length };
}

/** The symbol as its file has it now, unsaved text included. */
export async function findSymbol(
  services: LanguageServices,
  { label, path, container, nth }: SymbolAttachment,
  signal: AbortSignal,
): Promise<{ text: string; lines: [number, number] }> {
  const { answer: outline, document } = await services.use(() => outlineOf(services, path, signal), signal);
  const qualified = container ? `${container}.${label}` : label;
  const namesakes = outline.filter(({ name }) => ownName(name) === ownName(label));
  // A search may give a package as the container, or only the innermost class. An outline does neither.
  const tiers = [
    namesakes.filter(({ name }) => name === qualified),
    namesakes.filter(({ name }) => name.endsWith(`.${qualified}`)),
    namesakes.filter(({ name }) => qualified.endsWith(`.${name}`)),
  ];
  const matches = tiers.find((tier) => tier.length > 0) ?? [];
  const symbol = matches[nth] ?? matches.at(-1);
  if (!symbol) {
    const remedy = "Remove it from the message, and attach the file or a selection.";
    throw new CodeModeError("not_found", `${label} cannot be found in ${basename(path)} now. ${remedy}`);
  }
  const { firstLine, lastLine } = symbol;
  return {
    text: document.getText(new vscode.Range(firstLine, 0, lastLine + 1, 0)),
    lines: [firstLine + 1, lastLine + 1],
  };
}

import * as vscode from "vscode";
import * as z from "zod";
import { abortable } from "../../../base/abortable.ts";
import { attempt, CodeModeError, parseInput } from "../../../base/errors.ts";
import { count } from "../../../base/text.ts";
import { toolNamer, toolPart } from "../../../mcp/names.ts";
import { OUTSIDE_TOOL, outsideAction, type OutsideTool, unlessHung } from "../../../mcp/outside.ts";
import { type ContentBlock, type McpResult, resultSchema } from "../../../mcp/results.ts";
import type { Settings } from "../../../protocol/app/settings.ts";
import type { PlannedOutside } from "../../../tools/planned-call.ts";
import type { Tool, ToolSource } from "../../../tools/tool.ts";
import { withToken } from "../cancellation.ts";
import { CHAT_TOOLS } from "../chat-tool-names.ts";
import { showStatus, withoutIcons } from "../messages.ts";
import { pickMany } from "../quick-input.ts";
import { writeUserSetting } from "../settings.ts";

const PREFIX = "ext__";
const SETTING = "extensionTools";

const Manifest = z.object({
  displayName: z.string().optional(),
  isBuiltin: z.literal(false).optional(),
  contributes: z.object({ languageModelTools: z.array(z.object({ name: z.string() })) }),
});

interface Contributed extends vscode.LanguageModelToolInformation {
  extension: { id: string; name: string };
}

/** Leaves out VS Code's own tools in `lm.tools`, which would run commands and edit files past the gate. */
function contributedTools(): Contributed[] {
  const owners = new Map<string, Contributed["extension"]>();
  for (const { id, packageJSON } of vscode.extensions.all) {
    const { displayName = id, contributes } = Manifest.safeParse(packageJSON).data ?? {};
    for (const { name } of contributes?.languageModelTools ?? []) owners.set(name, { id, name: displayName });
  }
  return vscode.lm.tools.flatMap(({ name, description, inputSchema, tags }) => {
    const extension = owners.get(name);
    return extension && !(name in CHAT_TOOLS) ? { name, description, inputSchema, tags, extension } : [];
  });
}

/** VS Code checks no input, and a tool may rely on its schema. */
function checkInput({ name, inputSchema = {} }: Contributed, input: unknown): void {
  // If the schema uses a feature that zod lacks, the tool must check its own input.
  const schema = attempt(() => z.fromJSONSchema({ ...inputSchema }));
  if (schema) parseInput(schema, input, `arguments for ${name}`);
}

/** The text in a tree of `@vscode/prompt-tsx` nodes. */
function textIn(tree: unknown): string {
  if (typeof tree !== "object" || tree === null) return "";
  const { text, lineBreakBefore } = tree as Record<string, unknown>;
  return typeof text === "string" ? `${lineBreakBefore ? "\n" : ""}${text}` : Object.values(tree).map(textIn).join("");
}

function blockOf(part: unknown): ContentBlock {
  if (part instanceof vscode.LanguageModelTextPart) return { type: "text", text: part.value };
  if (part instanceof vscode.LanguageModelPromptTsxPart) return { type: "text", text: textIn(part.value) };
  if (!(part instanceof vscode.LanguageModelDataPart)) return { type: "text", text: JSON.stringify(part) };
  const [{ mimeType }, bytes] = [part, Buffer.from(part.data)];
  if (/^text\/|json$/.test(mimeType)) return { type: "text", text: bytes.toString() };
  if (mimeType.startsWith("image/")) return { type: "image", mimeType, data: bytes.toString("base64") };
  return { type: "resource", resource: { mimeType, blob: bytes.toString("base64") } };
}

async function invoke(name: string, input: object, signal: AbortSignal): Promise<ContentBlock[]> {
  try {
    const options = { input, toolInvocationToken: undefined };
    const result = await withToken(signal, (token) =>
      abortable(Promise.resolve(vscode.lm.invokeTool(name, options, token)), signal),
    );
    return result.content.map(blockOf);
  } catch (error) {
    signal.throwIfAborted();
    if (error instanceof Error && error.name === "Canceled")
      throw new CodeModeError("denied", `The user cancelled ${name} in its extension's own question.`);
    throw error;
  }
}

/** The language model tools of other extensions that the person has switched on. */
export function extensionTools(settings: () => Settings): ToolSource {
  const names = toolNamer(PREFIX);
  let known = { json: "[]", tools: [] as readonly Tool[] };

  function toolFor(contributed: Contributed): OutsideTool {
    const { name, description, extension, inputSchema = { type: "object" } } = contributed;
    return {
      ...OUTSIDE_TOOL,
      name: PREFIX + names.of(name),
      fullName: PREFIX + toolPart(name),
      description,
      outside: { server: extension.name, inputSchema, outputSchema: resultSchema(undefined) },
      plan: async (given): Promise<PlannedOutside<McpResult>> => {
        // An extension takes plain numbers, and the gate keeps a long integer as raw JSON.
        const input = JSON.parse(JSON.stringify(given)) as object;
        checkInput(contributed, input);
        const approval = settings()[SETTING][name] ?? "deny";
        return {
          ...outsideAction(extension.name, name, input),
          permission: {
            approval,
            why: `The setting codeMode.${SETTING} says "${approval}" for ${name}.`,
            readOnly: false,
            identity: extension.id,
            allowAlways: () => writeUserSetting(SETTING, { ...settings()[SETTING], [name]: "allow" }),
          },
          run: async ({ waitEnded }, stopped) => ({
            content: await unlessHung((_alive, signal) => invoke(name, input, signal), waitEnded, stopped),
            isError: false,
          }),
        };
      },
    };
  }

  return {
    async prepare(): Promise<void> {
      const chosen = Object.keys(settings()[SETTING]);
      const offered = chosen.length > 0 ? contributedTools().filter(({ name }) => chosen.includes(name)) : [];
      const json = JSON.stringify(offered);
      if (json === known.json) return;
      names.add(offered.map(({ name }) => name));
      known = { json, tools: offered.map((each) => toolFor(each)) };
    },
    toolsFor: () => known.tools,
  };
}

/** Lets the person tick the tools that cells may call. A newly ticked tool asks before each call. */
export async function chooseExtensionTools({ [SETTING]: chosen }: Settings): Promise<void> {
  const items = contributedTools().map(({ name, description, extension }) => ({
    name,
    label: withoutIcons(name),
    description: withoutIcons(extension.name),
    detail: withoutIcons(description),
    picked: (chosen[name] ?? "deny") !== "deny",
  }));
  if (items.length === 0) return showStatus("no other extension has a language model tool.");
  const placeHolder = "The tools of other extensions that cells may call";
  const ticked = await pickMany(items, { placeHolder, matchOnDetail: true });
  if (!ticked) return;
  const next = { ...chosen };
  for (const item of items) {
    if (ticked.includes(item) === item.picked) continue;
    if (item.picked) delete next[item.name];
    else next[item.name] = "ask";
  }
  await writeUserSetting(SETTING, next);
  showStatus(`cells may call ${count(ticked.length, "tool")} of other extensions.`);
}

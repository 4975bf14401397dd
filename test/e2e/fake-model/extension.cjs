// A vscode.lm model that passes each request to the mock at MOCK_MODEL_URL, where the test answers it.
const { readFileSync, writeFileSync } = require("node:fs");
const { createInterface } = require("node:readline");
const { Readable } = require("node:stream");
const { isDeepStrictEqual } = require("node:util");
const { setFlagsFromString } = require("node:v8");
const { runInNewContext } = require("node:vm");
const vscode = require("vscode");

const REFUSALS = { 403: "NoPermissions", 404: "NotFound", 429: "Blocked" };

const only = (parts, kind) => parts.filter((part) => part instanceof kind);
const textOf = (parts) =>
  only(parts, vscode.LanguageModelTextPart)
    .map(({ value }) => value)
    .join("");

function toChatMessages({ role, content }) {
  const results = only(content, vscode.LanguageModelToolResultPart);
  if (results.length > 0) {
    return results.map((result) => ({
      role: "tool",
      tool_call_id: result.callId,
      content: textOf(result.content) || "(images)",
      images: only(result.content, vscode.LanguageModelDataPart).map(({ mimeType }) => mimeType),
    }));
  }
  if (role === vscode.LanguageModelChatMessageRole.User) {
    const images = only(content, vscode.LanguageModelDataPart).map(({ mimeType, data }) => ({
      type: "image_url",
      image_url: { url: `data:${mimeType};base64,${Buffer.from(data).toString("base64")}` },
    }));
    const text = textOf(content);
    return { role: "user", content: images.length > 0 ? [{ type: "text", text }, ...images] : text };
  }
  const calls = only(content, vscode.LanguageModelToolCallPart).map(({ callId, name, input }) => ({
    id: callId,
    type: "function",
    function: { name, arguments: JSON.stringify(input) },
  }));
  return { role: "assistant", content: textOf(content), ...(calls.length > 0 && { tool_calls: calls }) };
}

async function respond(_model, messages, { tools = [] }, progress, token) {
  const hangUp = new AbortController();
  token.onCancellationRequested(() => hangUp.abort());
  const declared = tools.map(({ name, inputSchema }) => ({
    type: "function",
    function: { name, parameters: inputSchema },
  }));
  const body = JSON.stringify({
    messages: messages.flatMap(toChatMessages),
    tools: declared.length > 0 ? declared : undefined,
  });
  const url = `${process.env.MOCK_MODEL_URL}/chat/completions`;
  const response = await fetch(url, { method: "POST", body, signal: hangUp.signal });
  if (!response.ok) {
    const { message } = (await response.json()).error;
    throw vscode.LanguageModelError[REFUSALS[response.status]]?.(message) ?? new Error(message);
  }
  const calls = [];
  for await (const line of createInterface(Readable.fromWeb(response.body))) {
    const delta = line.startsWith("data: {") ? JSON.parse(line.slice(6)).choices[0]?.delta : undefined;
    if (delta?.content) progress.report(new vscode.LanguageModelTextPart(delta.content));
    for (const { index, id, function: piece } of delta?.tool_calls ?? []) {
      (calls[index] ??= { id, name: piece.name, json: "" }).json += piece.arguments ?? "";
    }
  }
  for (const { id, name, json } of calls)
    progress.report(new vscode.LanguageModelToolCallPart(id, name, JSON.parse(json)));
}

/** code-server does not notice a settings file that is changed from outside, so the tests' changes go through here. */
async function applySettings() {
  const { serial, settings } = JSON.parse(readFileSync(process.env.TEST_SETTINGS_FILE, "utf8"));
  for (const [name, value] of Object.entries(settings)) {
    const configuration = vscode.workspace.getConfiguration();
    if (isDeepStrictEqual(configuration.inspect(name)?.globalValue ?? null, value)) continue;
    await configuration.update(name, value ?? undefined, vscode.ConfigurationTarget.Global);
  }
  vscode.window.setStatusBarMessage(`Settings ${serial} applied`, 20_000);
}

/** Writes down the megabytes that the extension host holds after garbage collection, in the heap and in buffers. */
function measureMemory() {
  setFlagsFromString("--expose-gc");
  const collect = runInNewContext("gc");
  // Buffers that one collection frees are counted as freed only after the next.
  collect();
  collect();
  const { heapUsed, external } = process.memoryUsage();
  writeFileSync(process.env.TEST_MEMORY_FILE, String((heapUsed + external) / 2 ** 20));
}

/** Calls a language-model tool as a chat would. The call is read from a file, and its result is written beside it. */
async function invokeTool() {
  const { name, input } = JSON.parse(readFileSync(process.env.TEST_SETTINGS_FILE, "utf8"));
  const { content } = await vscode.lm.invokeTool(name, { input });
  const parts = content.map((part) => part.value ?? `${part.mimeType} of ${part.data.length} bytes`);
  writeFileSync(`${process.env.TEST_SETTINGS_FILE}.result`, parts.join("\n"));
}

exports.activate = () => {
  vscode.commands.registerCommand("tests.invokeTool", invokeTool);
  vscode.commands.registerCommand("tests.measureMemory", measureMemory);
  vscode.commands.registerCommand("tests.applySettings", applySettings);
  vscode.lm.registerTool("fake_shout", {
    invoke: ({ input }) =>
      new vscode.LanguageModelToolResult([new vscode.LanguageModelTextPart(input.words.toUpperCase())]),
  });
  const limits = { maxInputTokens: 100_000, maxOutputTokens: 10_000, capabilities: { toolCalling: true } };
  vscode.lm.registerLanguageModelChatProvider("fake", {
    provideLanguageModelChatInformation: () => [
      { id: "relay", name: "Fake Relay", family: "fake", version: "1", ...limits },
    ],
    provideLanguageModelChatResponse: respond,
    provideTokenCount: async () => 1,
  });
};

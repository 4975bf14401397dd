// Models that behave as Copilot's do. Each makes one call, and then answers.
const vscode = require("vscode");

async function respond({ id }, messages, _options, progress) {
  if (id === "auto" && !messages.at(-1).content.some((part) => part instanceof vscode.LanguageModelTextPart))
    throw new Error("Auto cannot route a message with no text.");
  const hasResult = messages.some(({ content }) => content[0] instanceof vscode.LanguageModelToolResultPart);
  progress.report(
    hasResult
      ? new vscode.LanguageModelTextPart("Routed twice.")
      : new vscode.LanguageModelToolCallPart("call1", "read_file", { path: "missing.txt" }),
  );
  const usage = { prompt_tokens: 4000, completion_tokens: 21, prompt_tokens_details: { cached_tokens: 1000 } };
  progress.report(new vscode.LanguageModelDataPart(new TextEncoder().encode(JSON.stringify(usage)), "usage"));
}

exports.activate = () => {
  const limits = { maxInputTokens: 900_000, maxOutputTokens: 10_000, capabilities: { toolCalling: true } };
  const names = { auto: "Pilot Auto", "copilot-utility": "Pilot Chores", "gpt-5.5": "Pilot Large" };
  vscode.lm.registerLanguageModelChatProvider("copilot", {
    provideLanguageModelChatInformation: () =>
      Object.entries(names).map(([id, name]) => ({ id, name, family: id, version: "1", ...limits })),
    provideLanguageModelChatResponse: respond,
    provideTokenCount: async () => 1,
  });
};

import type { LanguageModelV4CallOptions, LanguageModelV4Message } from "@ai-sdk/provider";

interface ChatMessage {
  role: string;
  content: string;
  thinking?: string;
  /** In base64. */
  images?: unknown[];
  tool_calls?: { id: string; function: { name: string; arguments: unknown } }[];
  tool_name?: string;
  tool_call_id?: string;
}

const unlessEmpty = <Item>(items: Item[]): Item[] | undefined => (items.length > 0 ? items : undefined);

function messagesOf({ role, content }: LanguageModelV4Message): ChatMessage[] {
  if (role === "system") return [{ role, content }];
  if (role === "tool") {
    return content.flatMap((part) =>
      part.type === "tool-result" && part.output.type === "text"
        ? { role, content: part.output.value, tool_name: part.toolName, tool_call_id: part.toolCallId }
        : [],
    );
  }
  const joined = (type: "text" | "reasoning"): string =>
    content.flatMap((part) => (part.type === type ? part.text : [])).join("\n");
  const images = content.flatMap((part) => (part.type === "file" && part.data.type === "data" ? [part.data.data] : []));
  const calls = content.flatMap((part) =>
    part.type === "tool-call" ? { id: part.toolCallId, function: { name: part.toolName, arguments: part.input } } : [],
  );
  const thinking = joined("reasoning") || undefined;
  return [{ role, content: joined("text"), thinking, images: unlessEmpty(images), tool_calls: unlessEmpty(calls) }];
}

/** Ollama has three levels of effort. */
function thinkOf(effort: LanguageModelV4CallOptions["reasoning"]): string | false | undefined {
  if (effort === undefined || effort === "provider-default") return undefined;
  if (effort === "none") return false;
  return effort === "minimal" || effort === "low" ? "low" : effort === "medium" ? "medium" : "high";
}

/** The body of a request to `/api/chat`. */
export function chatRequest(model: string, window: number, options: LanguageModelV4CallOptions): object {
  const tools = options.tools?.flatMap((tool) =>
    tool.type === "function"
      ? { type: "function", function: { name: tool.name, description: tool.description, parameters: tool.inputSchema } }
      : [],
  );
  return {
    model,
    messages: options.prompt.flatMap(messagesOf),
    tools,
    format: options.responseFormat?.type === "json" ? options.responseFormat.schema : undefined,
    think: thinkOf(options.reasoning),
    // Otherwise Ollama drops whatever does not fit, and says nothing. Its refusal lets us compact instead.
    truncate: false,
    shift: false,
    options: { num_ctx: window, num_predict: options.maxOutputTokens },
  };
}

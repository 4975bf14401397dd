// How the mock model reads a request and writes a streamed answer, in each of OpenAI's two APIs.
import { randomUUID } from "node:crypto";

interface WireCall {
  id: string;
  name: string;
  freeform: boolean;
}

/** Takes a call's JSON arguments, or the raw text of a freeform call. */
interface CallWriter {
  write?(delta: string): void;
  end?(whole: string): void;
}

/** `full`: the reply has filled the window, which only Anthropic tells from its output limit. */
export type Stop = "finished" | "length" | "full";

/** `input` includes `cached`. */
export interface WireUsage {
  input: number;
  cached: number;
  output: number;
}

/** A signature that only the same model accepts, and only for the same text. */
export const seal = (model: string, text = "") => Buffer.from(`${model} ${text}`).toString("base64");

/** A call or a result in the request's history. `other` is anything said by the user. */
export type Step = { call: string; kind: string } | { result: string; kind: string; output: unknown } | "other";

interface Answer {
  reason(text: string): void;
  text(delta: string): void;
  call(call: WireCall): CallWriter;
  end(stop: Stop, usage: WireUsage): void;
}

export interface Wire {
  toolName: RegExp;
  /** `parameters` is missing for a freeform tool. */
  tools(body: any): { name: string; parameters?: any }[];
  history(body: any): Step[];
  /** The provider's words for a request that is larger than the window. */
  tooLong(tokens: number, window: number): string;
  answer(send: (event: object | string) => void, serial: number, model: string): Answer;
}

export const responses: Wire = {
  toolName: /^[\w-]{1,128}$/,
  // The provider's own tools, such as its web search, have no name.
  tools: (body) => (body.tools ?? []).filter(({ type }) => type === "function" || type === "custom"),
  history: (body) =>
    body.input.flatMap(({ type = "", role, call_id, output }): Step[] => {
      if (type.endsWith("_call")) return [{ call: call_id, kind: type }];
      if (type.endsWith("_call_output")) return [{ result: call_id, kind: type.replace(/_output$/, ""), output }];
      return role === "user" ? ["other"] : [];
    }),
  tooLong: () => "Your input exceeds the context window of this model. Please adjust your input and try again.",
  answer(send, serial, model) {
    const response = { id: `resp_${serial}`, created_at: 1, model: "mock" };
    const message = { id: `msg_${randomUUID()}`, type: "message", role: "assistant" };
    let output_index = 0;
    let said: string | undefined;
    const open = (item) => send({ type: "response.output_item.added", output_index, item });
    const close = (item) =>
      send({ type: "response.output_item.done", output_index: output_index++, item: { ...item, status: "completed" } });
    const closeMessage = () => {
      if (said !== undefined) close({ ...message, content: [{ type: "output_text", text: said }] });
      said = undefined;
    };
    send({ type: "response.created", response });
    return {
      reason(delta) {
        const item = { id: `rs_${randomUUID()}`, type: "reasoning", encrypted_content: seal(model) };
        open(item);
        send({
          type: "response.reasoning_summary_text.delta",
          item_id: item.id,
          output_index,
          summary_index: 0,
          delta,
        });
        close(item);
      },
      text(delta) {
        if (said === undefined) open({ ...message, content: [] });
        said = (said ?? "") + delta;
        send({ type: "response.output_text.delta", item_id: message.id, output_index, content_index: 0, delta });
      },
      call({ id, name, freeform }) {
        closeMessage();
        const [type, field] = freeform ? ["custom_tool_call", "input"] : ["function_call", "arguments"];
        // Codex puts each MCP server's tools in a namespace, which a test names as in `mcp__server/tool`.
        const [own, namespace] = name.split("/").reverse();
        const item = { id: `item_${randomUUID()}`, call_id: id, type, name: own, namespace };
        open({ ...item, [field]: "" });
        return {
          write: (delta) => send({ type: `response.${type}_${field}.delta`, item_id: item.id, output_index, delta }),
          end: (whole) => close({ ...item, [field]: whole }),
        };
      },
      end(stop, { input, cached, output }) {
        closeMessage();
        const usage = {
          input_tokens: input,
          input_tokens_details: { cached_tokens: cached },
          output_tokens: output,
          total_tokens: input + output,
        };
        const cut = stop === "length" && { incomplete_details: { reason: "max_output_tokens" } };
        send({ type: cut ? "response.incomplete" : "response.completed", response: { ...response, usage, ...cut } });
      },
    };
  },
};

export const chatCompletions: Wire = {
  toolName: /^[\w-]{1,64}$/,
  tools: (body) => (body.tools ?? []).map((tool) => tool.function),
  history: (body) =>
    body.messages.flatMap(({ role, tool_calls = [], tool_call_id, content }): Step[] => {
      if (role === "tool") return [{ result: tool_call_id, kind: "function", output: content }];
      return ["other", ...tool_calls.map(({ id }) => ({ call: id, kind: "function" }))];
    }),
  tooLong: (tokens, window) =>
    `This model's maximum context length is ${window} tokens. However, you requested ${tokens} tokens.`,
  answer(send, serial) {
    let calls = 0;
    const chunk = (delta, finish_reason: string | null = null) =>
      send({ id: `chat_${serial}`, created: 1, model: "mock", choices: [{ index: 0, delta, finish_reason }] });
    chunk({ role: "assistant" });
    return {
      reason: (reasoning_content) => chunk({ reasoning_content }),
      text: (content) => chunk({ content }),
      call({ id, name }) {
        const index = calls++;
        chunk({ tool_calls: [{ index, id, type: "function", function: { name, arguments: "" } }] });
        return { write: (delta) => chunk({ tool_calls: [{ index, function: { arguments: delta } }] }) };
      },
      end(stop, { input, cached, output }) {
        chunk({}, stop === "length" ? stop : calls > 0 ? "tool_calls" : "stop");
        const usage = {
          prompt_tokens: input,
          prompt_tokens_details: { cached_tokens: cached },
          completion_tokens: output,
        };
        send({ choices: [], usage });
        send("[DONE]");
      },
    };
  },
};

// The mock model's wires for Anthropic's Messages API and Google's Gemini API.
import { seal, type Step, type Wire } from "./mock-model-wire.ts";

export const messages: Wire = {
  toolName: /^[\w-]{1,128}$/,
  tools: (body) => (body.tools ?? []).map(({ name, input_schema }) => ({ name, parameters: input_schema })),
  history: (body) =>
    body.messages.flatMap(({ role, content }) =>
      content.flatMap((block): Step[] => {
        if (block.type === "tool_use") return [{ call: block.id, kind: "function" }];
        if (block.type === "tool_result")
          return [{ result: block.tool_use_id, kind: "function", output: block.content }];
        return role === "user" ? ["other"] : [];
      }),
    ),
  tooLong: (tokens, window) => `prompt is too long: ${tokens} tokens > ${window} maximum`,
  answer(send, serial, model) {
    let [index, calls] = [-1, 0];
    let open: string | undefined;
    const close = () => open && send({ type: "content_block_stop", index });
    const start = (content_block) => {
      close();
      open = content_block.type;
      send({ type: "content_block_start", index: ++index, content_block });
    };
    const add = (delta) => send({ type: "content_block_delta", index, delta });
    send({ type: "message_start", message: { id: `msg_${serial}`, model, usage: { input_tokens: 0 } } });
    return {
      reason(thinking) {
        start({ type: "thinking", thinking: "" });
        add({ type: "thinking_delta", thinking });
        add({ type: "signature_delta", signature: seal(model, thinking) });
      },
      text(text) {
        if (open !== "text") start({ type: "text", text: "" });
        add({ type: "text_delta", text });
      },
      call({ id, name }) {
        calls++;
        start({ type: "tool_use", id, name, input: {} });
        return { write: (partial_json) => add({ type: "input_json_delta", partial_json }) };
      },
      end(stop, { input, cached, output }) {
        close();
        const finished = calls > 0 ? "tool_use" : "end_turn";
        const stop_reason = { finished, length: "max_tokens", full: "model_context_window_exceeded" }[stop];
        const usage = { input_tokens: input - cached, cache_read_input_tokens: cached, output_tokens: output };
        send({ type: "message_delta", delta: { stop_reason }, usage });
        send({ type: "message_stop" });
      },
    };
  },
};

export const gemini: Wire = {
  toolName: /^[a-z_][\w.:-]{0,127}$/i,
  tools: (body) =>
    (body.tools?.[0].functionDeclarations ?? []).map(({ name, parameters, parametersJsonSchema }) => ({
      name,
      parameters: parameters ?? parametersJsonSchema,
    })),
  history: (body) =>
    body.contents.flatMap(({ role, parts }) =>
      parts.flatMap(({ functionCall, functionResponse }): Step[] => {
        if (functionCall) return [{ call: functionCall.id, kind: functionCall.name }];
        if (!functionResponse) return role === "user" ? ["other"] : [];
        const { id, name, response } = functionResponse;
        return [{ result: id, kind: name, output: response.content ?? response.error }];
      }),
    ),
  tooLong: (tokens, window) =>
    `The input token count (${tokens}) exceeds the maximum number of tokens allowed (${window}).`,
  answer(send, _serial, model) {
    let calls = 0;
    const add = (part, rest = {}, usageMetadata?: object) =>
      send({ candidates: [{ content: { role: "model", parts: [part] }, ...rest }], usageMetadata });
    return {
      reason: (text) => add({ text, thought: true }),
      text: (text) => add({ text }),
      call: ({ id, name }) => ({
        end: (whole) =>
          add({
            functionCall: { id, name, args: JSON.parse(whole) },
            thoughtSignature: calls++ ? undefined : seal(model),
          }),
      }),
      end: (stop, { input, cached, output }) =>
        add(
          { text: "", thoughtSignature: calls ? undefined : seal(model) },
          { finishReason: stop === "length" ? "MAX_TOKENS" : "STOP" },
          { promptTokenCount: input, cachedContentTokenCount: cached, candidatesTokenCount: output },
        ),
    };
  },
};

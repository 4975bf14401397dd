// Ollama's own API. Its Chat Completions API cannot be given a context window, or be kept from truncating a prompt.

import * as z from "zod";
import { parseJson } from "../../base/errors.ts";
import type { ServedModel } from "../access.ts";
import type { ApiDialect } from "../dialects.ts";
import { sendToServer } from "../transport.ts";
import { chatRequest } from "./request.ts";
import { chatParts } from "./stream.ts";
import { windowToAskFor } from "./window.ts";

/** The base URL ends in `/v1`, where the list of models is. */
const CHAT = "../api/chat";

const Refusal = z.object({ error: z.string() });

/** With the fields that `parseProviderError` reads from an SDK's error. */
async function errorOf(response: Response, url: string): Promise<Error> {
  const responseBody = await response.text();
  const data = parseJson(Refusal, responseBody);
  const fields = { url, statusCode: response.status, responseHeaders: Object.fromEntries(response.headers) };
  return Object.assign(new Error(data?.error ?? response.statusText), fields, { responseBody, data });
}

export function ollamaChat(model: ServedModel): ApiDialect {
  let usualWindow: number | undefined;
  return {
    sdk: {
      async doStream(options) {
        const { abortSignal: signal = new AbortController().signal, providerOptions } = options;
        const window = Number(providerOptions?.window?.tokens) || (usualWindow ??= await windowToAskFor(model, signal));
        const response = await sendToServer(model, CHAT, signal, chatRequest(model.name, window, options));
        if (!response.ok || !response.body) throw await errorOf(response, new URL(CHAT, `${model.baseURL}/`).href);
        return { stream: response.body.pipeThrough(new TextDecoderStream()).pipeThrough(chatParts()) };
      },
    },
    freeformTools: false,
    imagesInResults: false,
    refusesGif: true,
    errorFlag: false,
    structuredOutput: "anyValue",
    takesWindow: true,
  };
}

// Plays a script behind the mock model, and bills each request as a provider would.
import { countTokens } from "gpt-tokenizer";
import type { MockModel, MockRequest } from "../../support/mock-model.ts";
import type { Call, Script } from "./task.ts";

/** What a provider wraps around a message or a call. */
const FRAMING_TOKENS = 4;
/** OpenAI caches no shorter prefix. */
const MIN_CACHED_TOKENS = 1024;

const textOf = (content: any): string =>
  typeof content === "string" ? content : content.map(({ text }) => text ?? "").join("\n");
const tokensOf = (pieces: string[]) => pieces.reduce((sum, piece) => sum + FRAMING_TOKENS + countTokens(piece), 0);

/** A request to the Responses API as the model reads it: the tools, then each message, call and result. */
function piecesOf({ body }: MockRequest): string[] {
  const items = body.input.map(({ content, output, name, input, arguments: json }) =>
    name ? `${name} ${input ?? json}` : textOf(content ?? output),
  );
  return [JSON.stringify(body.tools), ...items];
}

/** Answers the mock's next requests, to the end of one turn. */
export async function play(model: MockModel, script: Script) {
  let request = await model.next();
  let before: string[] = [];

  function reply(calls: Call[], text = "") {
    const pieces = piecesOf(request);
    const differs = pieces.findIndex((piece, at) => piece !== before[at]);
    const shared = tokensOf(pieces.slice(0, differs));
    before = pieces;
    const stream = request.stream();
    const written = calls.map(([name, args]) => {
      stream.call(name, args);
      const isFreeform = request.body.tools.some((tool) => tool.name === name && tool.type === "custom");
      return `${name} ${isFreeform ? String(Object.values(args)[0]) : JSON.stringify(args)}`;
    });
    if (text) stream.text(text);
    const output = tokensOf(text ? [text] : written);
    stream.end("finished", { input: tokensOf(pieces), cached: shared < MIN_CACHED_TOKENS ? 0 : shared, output });
  }

  async function call(...calls: Call[]) {
    if (calls.length === 0) return [];
    reply(calls);
    request = await model.next();
    const results = request.body.input.filter(({ type }) => type?.endsWith("_call_output"));
    return results.slice(-calls.length).map(({ output }) => textOf(output));
  }
  const cell = async (source: string) => (await call(["exec", { source }]))[0].replace(/^[^]*?Output:\n+/, "");

  try {
    reply([], await script({ call, cell }));
  } catch (error) {
    request.fail(400, `The script failed: ${String(error)}`);
  }
}

// The same as support.ts, for the mock model behind the real SDK.
import type { MockModel, MockRequest } from "../../support/mock-model.ts";

/** A message of the user's, less our notices. */
const textOf = ({ role, content }: any): string =>
  role === "user" ? content[0].text.replace(/<code_mode_notice>.*<\/code_mode_notice>/s, "").trim() : "";

/** `prompt` is the latest such message, and `step` the number of tool results since. */
function positionOf({ body }: MockRequest) {
  const at = body.input.findLastIndex(textOf);
  const results = body.input.slice(at).filter(({ type }) => type?.endsWith("_call_output"));
  return { prompt: textOf(body.input[at]), step: results.length as number };
}

/** Has `reply` answer every request from now on. */
export function serveMock(model: MockModel, reply: (request: MockRequest, prompt: string, step: number) => unknown) {
  void (async () => {
    for (;;) {
      const request = await model.next();
      const { prompt, step } = positionOf(request);
      reply(request, prompt, step);
    }
  })();
}

import { expect, test } from "vitest";
import { ChosenModel } from "../../../src/frontends/terminal/chosen-model.ts";
import { Settings } from "../../../src/protocol/app/settings.ts";

const environment = { CODE_MODE_MODEL: "openai/env", CODE_MODE_BASE_URL: "https://env.test/v1" };
const terminalModel = { model: "openai/own", baseUrl: "https://own.test/v1" };

test.for([
  ["the environment's", {}, {}, { model: "openai/env", baseUrl: "https://env.test/v1" }],
  ["an option's, on the same server", { model: "openai/a" }, {}, { model: "openai/a", baseUrl: "https://env.test/v1" }],
  ["another provider's, not on that server", { model: "anthropic/a" }, {}, { model: "anthropic/a" }],
  ["a resumed thread's own", {}, { terminalModel }, terminalModel],
  ["the one picked in the editor since", {}, { terminalModel, model: "google/a" }, { model: "google/a" }],
  [
    "the thread's, on a server that is named now, and stored with no key",
    { "base-url": "https://a:b@new.test/v1?key=secret&api-version=1" },
    { terminalModel },
    { model: "openai/own", baseUrl: "https://new.test/v1?api-version=1" },
  ],
] as const)("the model is %s", ([, flags, options, remembered]) => {
  const chosen = new ChosenModel(Settings.parse({}), flags, environment);
  chosen.resume(options);
  expect(chosen.remembered).toEqual(remembered);
});

test("a thread with no model of its own asks for one", () => {
  expect(() => new ChosenModel(Settings.parse({}), {}, {}).remembered).toThrow(/--model.*CODE_MODE_MODEL/);
});

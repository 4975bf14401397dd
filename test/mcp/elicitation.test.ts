import { expect, test } from "vitest";
import { said, startMock, TRANSPORTS } from "./mock-server.ts";
import { allowed, startWith } from "./support.ts";

const FORM = {
  type: "object",
  properties: {
    seats: { type: "integer", title: "Seats", minimum: 1, maximum: 9 },
    meal: { type: "string", oneOf: [{ const: "v", title: "Vegetarian" }] },
    insured: { type: "boolean" },
    extras: { type: "array", items: { type: "string", enum: ["bag", "lounge"] } },
    note: { type: "string", default: "none" },
    // As Python writes an optional field.
    age: { anyOf: [{ type: "integer" }, { type: "null" }], default: null },
  },
  required: ["seats"],
};

/** A server whose tool puts its input to the person, and gives what came of that. */
async function askingServer() {
  let asked = 0;
  const mock = await startMock({
    async ask(params, { send }) {
      const id = `question ${++asked}`;
      send({ id, method: "elicitation/create", params });
      const reply = await mock.until(() => mock.received.find((line) => line.includes(id)));
      return said(JSON.stringify(JSON.parse(reply).result));
    },
  });
  return mock;
}

const asking = (params: object) =>
  `tools.mcp__trips__ask(${JSON.stringify(params)}).then(({ content }) => JSON.parse(content[0].text))`;

test.for(TRANSPORTS)("a form is asked field by field over %s, and a wrong answer is asked again", async (transport) => {
  const mock = await askingServer();
  const { evaluate, thread } = await startWith({ trips: allowed(mock[transport]) });
  const result = evaluate(asking({ message: "Book the trip", requestedSchema: FORM }));
  const steps = [
    [{ question: "Book the trip\n\nSeats (1 of 6)", server: "trips" }, "12"],
    [{ question: expect.stringMatching(/^That does not fit.*9/) }, "2"],
    [{ options: ["Vegetarian"], onlyOptions: true }, "Vegetarian"],
    [{ options: ["Yes", "No"] }, "No"],
    [{ options: ["bag", "lounge"] }, "bag, lounge"],
    [{ question: expect.stringContaining("skip for none") }, undefined],
    [{ question: expect.stringContaining("age (6 of 6, optional)") }, "40"],
  ] as const;
  for (const [expected, answer] of steps) {
    const question = await thread.nextApproval();
    expect(question.action).toMatchObject(expected);
    await question.answer(answer ? "accept" : "decline", answer);
  }
  expect(await result).toEqual({
    action: "accept",
    content: { seats: 2, meal: "v", insured: false, extras: ["bag", "lounge"], note: "none", age: 40 },
  });
});

test("the time that the person takes is no silence of the server's, and skipping a required field declines", async () => {
  const mock = await askingServer();
  const { evaluate, thread } = await startWith({ trips: allowed({ ...mock.stdio, callTimeoutSeconds: 1 }) });
  const result = evaluate(asking({ message: "Book the trip", requestedSchema: FORM }));
  const question = await thread.nextApproval();
  await evaluate("new Promise((resolve) => setTimeout(() => resolve(0), 1100))");
  await question.answer("decline");
  expect(await result).toEqual({ action: "decline" });

  const visiting = evaluate(
    asking({ mode: "url", elicitationId: "1", message: "Pay", url: "https://example.com/pay" }),
  );
  const visit = await thread.nextApproval();
  expect(visit.action).toMatchObject({ question: expect.stringContaining("https://example.com/pay") });
  await visit.answer("accept", "Done");
  expect(await visiting).toEqual({ action: "accept" });
});

test("with nobody to ask, the server is told so at once", async () => {
  const { evaluate } = await startWith({ trips: allowed((await askingServer()).http) }, { unattended: true });
  expect(await evaluate(asking({ message: "Book the trip", requestedSchema: FORM }))).toEqual({ action: "cancel" });
});

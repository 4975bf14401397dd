import * as fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { parseMessages } from "../../src/mcp/messages.ts";
import { StdoutReader } from "../../src/mcp/stdout-reader.ts";

function read(...chunks: string[]) {
  const found = { messages: [] as unknown[], garbled: [] as unknown[] };
  const reader = new StdoutReader({
    message: (message) => found.messages.push(message),
    garbled: (id) => found.garbled.push(id),
    tooLong: () => expect.unreachable(),
  });
  reader.sent({ jsonrpc: "2.0", id: 9, result: {} });
  for (const chunk of chunks) reader.push(chunk);
  return found;
}

const answer = (id: number, text = "") => ({ jsonrpc: "2.0", id, result: { text } });

test("no noise around a message costs it, however the output is cut up", async () => {
  const noise = fc.string({
    unit: fc.constantFrom(
      "{",
      "}",
      '"',
      "\\",
      " ",
      "\r",
      "\n",
      "[",
      "a",
      "\u001b[0m",
      "\uFEFF",
      '{"id":1,"error":"x","at":2}',
    ),
    maxLength: 8,
  });
  const item = fc.tuple(noise, fc.string({ unit: fc.constantFrom("{", "}", '"', "\\", "\n", "a") }));
  await fc.assert(
    fc.property(fc.array(item, { minLength: 1, maxLength: 4 }), fc.nat(), (items, cut) => {
      const sent = items.map(([, text], id) => answer(id, text));
      const output = `${items.map(([before], id) => before + JSON.stringify(sent[id])).join("")}\n`;
      expect(read(output.slice(0, cut % output.length), output.slice(cut % output.length))).toEqual({
        messages: sent,
        garbled: [],
      });
    }),
    { seed: 1, numRuns: 500 },
  );
});

test("a batch, a message with indents and one with no line break are read", () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const found = read(
    `${JSON.stringify([answer(1), answer(2)])}\r\n${JSON.stringify(answer(3), null, 2)}\n`,
    JSON.stringify(answer(4)),
  );
  vi.runAllTimers();
  expect(found.messages).toEqual([1, 2, 3, 4].map((id) => answer(id)));
});

test("what a server logs of our own messages is not taken for its own", () => {
  const ours = ['{"jsonrpc":"2.0","id":1,"method":"tools/call"}', '{"jsonrpc": "2.0", "id": 9, "result": {}}'];
  expect(read(...ours.map((line) => `Received: ${line}\n`))).toEqual({ messages: [], garbled: [] });
});

test.for([
  '{"jsonrpc":"2.0","id":4,"result":{"a":NaN}}\n',
  '{"jsonrpc":"2.0","id":4,"result":{"text":"cut byA LOG\n here"}}\n',
  '{"result":{"text":"cut byA LOG\n here"},"jsonrpc":"2.0","id":4}\n',
])("the answer %j is reported as garbled", (text) => {
  expect(read(text)).toEqual({ messages: [], garbled: [4] });
});

test.for([
  ['{"jsonrpc":"2.0","id":1,"result":{"_meta":null},"error":null,"method":null,"took":3}', { id: 1, result: {} }],
  ['{"id":1,"result":null,"error":"No"}', { id: 1, error: { code: -32_603, message: "No" } }],
  ['{"jsonrpc":"2.0","id":null,"method":"notifications/x","params":null}', { method: "notifications/x" }],
  [
    '{"id":1,"result":{"ids":[-9007199254740993,9007199254740991,1e21,0.12345678901234567]}}',
    { id: 1, result: { ids: ["-9007199254740993", 9_007_199_254_740_991, 1e21, 0.123_456_789_012_345_66] } },
  ],
] as const)("%s is mended", ([text, message]) => {
  expect(parseMessages(text)).toEqual([{ jsonrpc: "2.0", ...message }]);
});

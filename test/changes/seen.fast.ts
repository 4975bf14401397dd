import { expect, test } from "vitest";
import { openFolder } from "./support.ts";

const HELPERS = `const read = () => tools.read_file({ path: "a" });
const write = (content) => tools.write_file({ path: "a", content });
const append = async (line, wait = 0) => {
  const text = await read();
  await new Promise((resolve) => setTimeout(resolve, wait));
  await write(text + line + "\\n");
};
`;

async function run(source: string) {
  const { thread, read } = await openFolder({ a: "0\n" });
  const { text, error } = await thread.run(HELPERS + source);
  return { text, error, lines: read("a").trimEnd().split("\n") };
}

test("of parallel reads and writes, each is in the file or is refused with advice", async () => {
  const { text, lines } = await run(`const texts = await Promise.all([read(), read(), read()]);
const outcomes = await Promise.allSettled(texts.map((text, n) => write(text + "line " + n + "\\n")));
text(outcomes.map(({ reason }, n) => reason?.message ?? "line " + n));`);
  const [written, ...refused] = JSON.parse(text).sort().reverse();
  expect(lines).toEqual(["0", written]);
  expect(refused).toEqual(Array(2).fill(expect.stringMatching(/would lose that change.*edit_file/)));
});

test("parallel reads and writes that try again all land", async () => {
  const { lines } = await run(`await Promise.all(Array.from({ length: 20 }, async (_, n) => {
  while (await append("line " + n, n % 4).then(() => false, () => true));
}));`);
  expect(lines.sort()).toEqual(["0", ...Array.from({ length: 20 }, (_, n) => `line ${n}`)].sort());
});

test("a write from before an edit is refused until the file is read again", async () => {
  const { text, lines } = await run(`const old = await read();
await tools.edit_file({ path: "a", old_string: "0", new_string: "edited" });
await write(old + "lost\\n").catch((error) => text(error.message));
await append("kept");`);
  expect([text, lines]).toEqual([expect.stringContaining("changed since this cell read it"), ["edited", "kept"]]);
});

test.for([
  ["writes twice", 'await read(); await write("1"); await write("2");', ["1", "2"]],
  ["puts back what it read", 'const old = await read(); await write("1"); await write(old);', ["1", "0\n"]],
  [
    "looks before and after each change",
    "for (const n of [1, 2]) await read(), await append(n);",
    ["0\n1\n", "0\n1\n2\n"],
  ],
] as const)("a cell that %s is not refused", async ([, source, written]) => {
  const { thread, ask, at, read } = await openFolder({ a: "0\n" });

  const { error } = await thread.run(HELPERS + source);

  const versions = thread.items("fileChange").map(async ({ id: itemId }) => {
    const { after } = await ask("changes/read", { scope: { type: "item", itemId }, path: at("a") });
    return after.text;
  });
  expect([error, await Promise.all(versions), read("a")]).toEqual([null, written, written.at(-1)]);
});

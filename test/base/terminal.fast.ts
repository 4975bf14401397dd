import * as fc from "fast-check";
import { expect, test } from "vitest";
import { Mask } from "../../src/base/mask.ts";
import { asOnScreen, drawOnScreen } from "../../src/base/terminal.ts";

const esc = (text: string) => text.replaceAll("^", "\u001b");

test.for([
  ["a carriage return overwrites in place", "abcdef\rXY\n", "XYcdef\n"],
  ["erasing a line", "long text\r^[Kok\nwhole^[2K\rnew\nabcd^[2D^[1K", "ok\nnew\n   d"],
  ["one of several bars moves", "a 1%\nb 1%\nc 1%\n^[2A\rb 99%^[2B\rdone", "a 1%\nb 99%\nc 1%\ndone"],
  ["a display that shrinks", "kept\na\nb\nc\n^[3F^[Jonly\n", "kept\nonly\n"],
  ["a display that is erased line by line", "kept\na\nb^[2K^[1A^[2K^[Gnew", "kept\nnew"],
  ["backspace", "wait |\b/\b-\bok, _\bx", "wait ok, x"],
  ["a saved cursor", "n: ^71^82^[s0^[u9", "n: 29"],
  ["a cleared screen", "old\nframe\n^[2J^[3J^[Hnew\n^cnewer\n", "newer\n"],
  ["a full-screen program", "before\n^[?1049h^[H^[2Jeditor^[?1049lafter", "before\nafter"],
  ["line editing", "$ hllo^[3D^[@e^[C^[P", "$ helo"],
  ["links, modes and device strings", "^]8;;http://a^\\link^]8;;^\\^[?25l^[>4;2m^Pq#0^\\\u0007!", "link!"],
  ["an end inside a sequence", "text^[3", "text"],
  ["moves past the edges", "a^[99999999A^[99999999Db", "b"],
  ["colours with CRLF", "^[31m-old^[m\r\n", "-old\r\n"],
])("%s", ([, written, shown]) => {
  expect(asOnScreen(esc(written))).toBe(shown);
});

test("lines that end with a carriage return alone are kept, and the frames of an unfinished bar are not", () => {
  const file = "name,age\rAda,36\rBo,4\r";
  expect(asOnScreen(file)).toBe(file);
  expect(drawOnScreen(file).map(({ text }) => text)).toEqual(["name,age\n", "Ada,36\n", "Bo,4\n", ""]);
  expect(["got 9% |#\rgot 10% |##\r", "\rone\rtwo", "|\r/\rok"].map(asOnScreen)).toEqual(["got 10% |##", "two", "ok"]);
});

test("clearing the screen spares what had scrolled away", () => {
  expect(asOnScreen(esc(`first error\n${"line\n".repeat(40)}^[2J^[Hnew`))).toMatch(/^first error\n(line\n)+new$/);
});

test("short codes cannot make the text many times longer", () => {
  expect(asOnScreen(esc("^[999Cx\nx\r^[999@\n").repeat(5000)).length).toBeLessThan(1_100_000);
});

test("text that draws nothing is unchanged, also after a progress bar, and no code is ever left", async () => {
  const line = fc.oneof(fc.string({ unit: "grapheme" }), fc.constant(`\t${"é😀".repeat(900)}`));
  await fc.assert(
    fc.property(fc.array(line), (lines) => {
      for (const end of ["\n", "\r\n"]) expect(asOnScreen(lines.join(end))).toBe(lines.join(end));
      expect(asOnScreen(`1%\r9%\n${lines.join("\n")}`)).toBe(`9%\n${lines.join("\n")}`);
    }),
    { seed: 1 },
  );
  const piece = fc.constantFrom(..."\r \n \b ^ ^[ ^] 9 999 ; A B C H J K P @ X m ^7 ^8 ^c ^[?47h ^[?47l 😀".split(" "));
  await fc.assert(
    fc.property(fc.array(piece, { size: "large" }), (pieces) => {
      const shown = asOnScreen(esc(`\b${pieces.join("")}`));
      expect([/[\r\b]/.test(shown), shown.includes("\u001b"), shown.isWellFormed()]).toEqual([false, false, true]);
    }),
    { seed: 1, numRuns: 1000 },
  );
});

test("a secret with colours inside it is masked, wherever its output is split", () => {
  const mask = new Mask();
  mask.add("KEY", "swordfish42");
  const written = esc("^[32mok^[m\nKEY=^[01;31m^[Ksword^[m^[Kfish42;\n");
  const shown = "ok\nKEY=[secret:KEY];\n";
  expect(asOnScreen(mask.apply(written))).toBe(shown);
  expect(mask.apply(JSON.stringify(written))).not.toMatch(/sword|fish/);
  for (let at = 0; at < written.length; at++) {
    const { ready, held } = mask.split(written.slice(0, at));
    expect(asOnScreen(ready + mask.apply(held + written.slice(at)))).not.toMatch(/sword|fish/);
  }
});

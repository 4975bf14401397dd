import { expect, test } from "vitest";
import { renderTerminalText } from "../../webview/terminal-text.ts";

test.for([
  ["colours", "\u001b[1;31mred\u001b[0m\u001b(B", "red"],
  ["a title", "\u001b]0;title\u0007text", "text"],
  ["a link", "\u001b]8;;file:///a\u001b\\a.ts\u001b]8;;\u001b\\", "a.ts"],
  ["a title that is never closed", "\u001b]0;title\nnext", "\nnext"],
  ["a terminal's line ends", "a\r\n\r\nb\r\r\n", "a\n\nb\n"],
  ["lines that are drawn again", "kept\na 1%\nb 1%\n\u001b[2Aa 9%\nb 9%\n", "kept\na 9%\nb 9%\n"],
  ["a spinner", "|\u001b[1G\u001b[0K/\u001b[Gdone", "done"],
  ["a progress line", "10%\r50%\r\u001b[K100%\r\ndone", "100%\ndone"],
])("%s reads as it would on a screen", ([, written, shown]) => {
  expect(
    renderTerminalText(written)
      .map(({ text }) => text)
      .join(""),
  ).toBe(shown);
});

test.for([
  ["\u001b[1;31m", "bold red"],
  ["\u001b[92m\u001b[41m", "green on-red"],
  ["\u001b[1;31m\u001b[39m", "bold"],
  ["\u001b[4;33m\u001b[m", ""],
  ["\u001b[38;5;196;1m", "red bold"],
  ["\u001b[38;2;0;1;200m", "blue"],
  ["\u001b[36mgone\r", "cyan"],
])("text after %j is %j", ([codes, classes]) => {
  expect(renderTerminalText(`${codes}text`)).toEqual([{ text: "text", classes }]);
});

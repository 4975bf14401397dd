import { expect, test } from "vitest";
import { asOnScreen } from "../../webview/terminal-text.ts";

test.for([
  ["colours", "\u001b[1;31mred\u001b[0m\u001b(B", "red"],
  ["a title", "\u001b]0;title\u0007text", "text"],
  ["a link", "\u001b]8;;file:///a\u001b\\a.ts\u001b]8;;\u001b\\", "a.ts"],
  ["a title that is never closed", "\u001b]0;title\nnext", "\nnext"],
  ["a terminal's line ends", "a\r\n\r\nb\r\r\n", "a\n\nb\n"],
  ["a progress line", "10%\r50%\r\u001b[K100%\r\ndone", "100%\ndone"],
])("%s reads as it would on a screen", ([, written, shown]) => {
  expect(asOnScreen(written)).toBe(shown);
});

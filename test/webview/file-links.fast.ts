import { expect, test } from "vitest";
import { fileOfCode, fileOfLink } from "../../webview/file-links.ts";

test.for([
  ["README.md", { path: "README.md" }],
  ["a.ts:3", { path: "a.ts", line: 3 }],
  ["src/a%20b.ts#L3-L9", { path: "src/a b.ts", line: 3 }],
  ["docs/a.md#usage", { path: "docs/a.md" }],
  ["file:///work/a.ts:3:7", { path: "/work/a.ts", line: 3, column: 7 }],
  ["file:///C:/work/a.ts", { path: "C:/work/a.ts" }],
  ["100%.md", { path: "100%.md" }],
  ["#usage", undefined],
  ["https://example.invalid/a.ts:3", undefined],
  ["command:workbench.action.quit", undefined],
  ["command%3Aworkbench.action.quit", undefined],
  ["file://server/share/a.ts", undefined],
  ["\\\\server\\share\\a.ts", undefined],
  ["%2F%2Fserver/a.ts", undefined],
] as const)("the link %s leads to %j", ([href, place]) => {
  expect(fileOfLink(href)).toEqual(place);
});

test.for([
  ["src/app/[id]/page.tsx", { path: "src/app/[id]/page.tsx" }],
  ["größe.py:10-20", { path: "größe.py", line: 10 }],
  ["C:\\work\\a.ts:3:7", { path: "C:\\work\\a.ts", line: 3, column: 7 }],
  ["rows.length", undefined],
  ["localhost:3000", undefined],
  ["127.0.0.1:80", undefined],
  ["node src/a.js", undefined],
] as const)("the code %s names %j", ([code, place]) => {
  expect(fileOfCode(code)).toEqual(place);
});

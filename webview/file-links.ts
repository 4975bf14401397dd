import type { FilePlace } from "../src/protocol/app/sidebar.ts";

/** `:12`, `:12:5` and `:12-20`, or `#L12`, `#L12C5` and `#L12-L20`. */
const POSITION = /(?::|#L)(\d{1,9})(?:[:C](\d{1,9}))?(?:[-–]L?\d+(?:C\d+)?)?$/;
/** A scheme, or another machine: opening `\\host\share` would sign in to that host. */
const NOT_LOCAL = /^(?![a-z]:[\\/])[^\\/]*:|^[\\/]{2}/i;

function placeOf(text: string): FilePlace | undefined {
  const position = POSITION.exec(text);
  const path = text.slice(0, position?.index);
  if (path === "" || NOT_LOCAL.test(path)) return undefined;
  const [line, column] = [position?.[1], position?.[2]].map((digits) => Number(digits) || undefined);
  return { path, line, column };
}

/** The file that a Markdown link leads to, if it leads to one. */
export function fileOfLink(href: string): FilePlace | undefined {
  const target = href.replace(/^file:\/\/(?:\/(?=[a-z]:)|(?=\/))/i, "").replace(/#(?!L\d).*/, "");
  try {
    return placeOf(decodeURIComponent(target));
  } catch {
    // A percent sign that starts no escape is part of the name.
    return placeOf(target);
  }
}

/** The file that a code span names. It needs an extension, and a folder or a line, to be told from other code. */
export function fileOfCode(code: string): FilePlace | undefined {
  const place = code.length < 500 ? placeOf(code) : undefined;
  if (!place || !/^(?:[a-z]:)?[\p{L}\p{N}_.\\/@+[\]-]*\.[a-z]\w*$/iu.test(place.path)) return undefined;
  return place.line || /[\\/]/.test(place.path) ? place : undefined;
}

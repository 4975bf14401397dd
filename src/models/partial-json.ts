import * as z from "zod";
import { parseJson } from "../base/errors.ts";

/** A field that has not begun by here is not looked for. */
const MAX_HEAD = 2000;
const WHOLE_CHARACTERS = /^(?:[^"\\]+|\\u[\da-f]{4}|\\[^u])*/i;
const LONGEST_ESCAPE = 6;
const Text = z.string();

/** Reads one string field of a JSON object as it streams. Each call takes more JSON, and gives more of the text. */
export function fieldReader(field: string): (json: string) => string {
  const opening = new RegExp(`"${field}"\\s*:\\s*"`);
  let state: "before" | "inside" | "after" = "before";
  let unread = "";
  let halfPair = "";
  return (json) => {
    if (state === "after") return "";
    unread += json;
    if (state === "before") {
      const found = opening.exec(unread);
      if (!found) {
        if (unread.length > MAX_HEAD) state = "after";
        return "";
      }
      unread = unread.slice(found.index + found[0].length);
      state = "inside";
    }
    const whole = WHOLE_CHARACTERS.exec(unread)?.[0] ?? "";
    unread = unread.slice(whole.length);
    const decoded = parseJson(Text, `"${whole}"`);
    if (decoded === undefined || unread.startsWith('"') || unread.length > LONGEST_ESCAPE) state = "after";
    const text = halfPair + (decoded ?? "");
    halfPair = /[\ud800-\udbff]/.test(text.slice(-1)) ? text.slice(-1) : "";
    return text.slice(0, text.length - halfPair.length);
  };
}

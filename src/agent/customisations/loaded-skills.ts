// A skill that the model has loaded is a notice in its history.
import type { Message } from "../../models/model.ts";
import { textOf } from "../../protocol/content.ts";
import { tokensOfText } from "../context/tokens.ts";
import { tagged } from "../instructions/sections.ts";

/** No other text can begin a notice, so a tool's output cannot pose as a skill. */
const LOADED =
  /<code_mode_notice>\n(<instructions from="(?:[^"\\\n]|\\.)*" for="the skill ([^"\n]+)">\n[^]*?\n<\/instructions>)\n<\/code_mode_notice>/g;

export const skillNote = (name: string, source: string, text: string): string =>
  tagged(source, `the skill ${name}`, text);

/** The latest note of each skill, by its name, the oldest first. */
export function loadedSkills(messages: readonly Message[]): Map<string, string> {
  const notes = new Map<string, string>();
  for (const message of messages) {
    if (message.role !== "user" || !message.notice) continue;
    for (const [, note = "", name = ""] of textOf(message.content).matchAll(LOADED)) {
      notes.delete(name);
      notes.set(name, note);
    }
  }
  return notes;
}

/** The notes that carry skills through a compaction: the latest whole, within `budget` tokens, and the rest by name. */
export function carrySkills(before: readonly Message[], kept: readonly Message[], budget: number): string[] {
  const staying = loadedSkills(kept);
  const [notes, dropped]: [string[], string[]] = [[], []];
  let left = budget;
  for (const [name, note] of [...loadedSkills(before)].reverse().filter(([name]) => !staying.has(name))) {
    const tokens = tokensOfText(note);
    if (tokens > left) dropped.push(name);
    else {
      left -= tokens;
      notes.unshift(note);
    }
  }
  const lost = `The text of these skills was dropped: ${dropped.join(", ")}. Load one again if you still need it.`;
  return dropped.length > 0 ? [...notes, lost] : notes;
}

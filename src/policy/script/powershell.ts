// Splits PowerShell into commands. Only literal words and separators are understood. Anything else sets the script's
// `doubt`, and the text is then also cut at brackets, so that a command written inside them is still found.

import type { Analysis, Word } from "./command.ts";

const TOKEN =
  /(?<blank>[ \t]+|`\r?\n)|(?<separator>&&|\|\||[;|\r\n])|(?<comment>#[^\r\n]*)|(?<redirect>[\d*]?>>?(?:&\d)?)|(?<bracket>[$@]?[({]|[)}&])|(?<word>(?:'[^']*'|"(?:[^"`]|`[^])*"|`.|[^ \t\r\n;|&(){}>'"`])+)|[^]/gy;
/** PowerShell takes typographic quotes and dashes, and every kind of space, for the plain ones. */
const LOOKALIKES = /[\u2013-\u2015\u2018-\u201e]|[^\S \t\r\n]|\u0085/;
const KEYWORDS = /^(if|for|foreach|while|do|switch|try|trap|function|filter|return|throw|exit|using|class|\.)$/i;
const ALIASES: Record<string, string[]> = {
  "Remove-Item": ["rm", "ri", "del", "erase", "rd", "rmdir"],
  "Move-Item": ["mv", "mi", "move"],
  "Copy-Item": ["cp", "cpi", "copy"],
  "Get-Content": ["cat", "gc", "type"],
  "Stop-Process": ["kill", "spps"],
  "Invoke-WebRequest": ["iwr", "curl", "wget"],
  "Invoke-RestMethod": ["irm"],
};

/** The other names of a cmdlet. */
export function aliasesOf(program: string): string[] {
  const isProgram = (name: string): boolean => name.toLowerCase() === program.toLowerCase();
  const names = Object.entries(ALIASES).find((entry) => entry.flat().some(isProgram));
  return names?.flat().filter((name) => !isProgram(name)) ?? [];
}

function readWord(source: string): Word {
  const text = source.replace(/'((?:[^']|'')*)'|"((?:[^"]|"")*)"/g, (_, single?: string, double?: string) =>
    single === undefined ? (double ?? "").replaceAll('""', '"') : single.replaceAll("''", "'"),
  );
  // A word that opens with a quote ends at the closing one, and how a quote inside reaches a program varies.
  const known = /^('[^'"]*'|"[^"$`]*"|(?!--%|[@~[])[^'"$`,<]+)$/.test(source);
  return { text: text.replaceAll("`", ""), known, splits: !known };
}

export function readPowerShell(script: string): Analysis {
  const analysis: Analysis = { commands: [], nested: [], plain: true };
  let words: Word[] = [];
  let isTarget = false;
  const giveUp = (): void => {
    analysis.doubt = "the PowerShell script cannot be split into commands";
  };
  const endCommand = (): void => {
    if (words.length > 0) analysis.commands.push({ words });
    words = [];
  };

  if (LOOKALIKES.test(script)) giveUp();
  for (const { groups = {} } of script.matchAll(TOKEN)) {
    const { blank, separator, comment, redirect, word } = groups;
    if (blank) continue;
    if (separator) {
      endCommand();
    } else if (comment || redirect) {
      analysis.plain = false;
      isTarget = redirect?.endsWith(">") ?? false;
    } else if (word) {
      const read = readWord(word);
      const isKeyword = words.length === 0 && KEYWORDS.test(word);
      if (!read.known || isKeyword) giveUp();
      if (words.length === 0 && read.text !== word) analysis.plain = false;
      const inner = word.indexOf("$(");
      if (inner >= 0 && word.startsWith('"'))
        analysis.nested.push({ dialect: "powershell", text: word.slice(inner, -1) });
      if (word === "=" && words[0]?.text.startsWith("$")) words = [];
      else if (!isTarget && !isKeyword) words.push(read);
      isTarget = false;
    } else {
      giveUp();
      endCommand();
    }
  }
  endCommand();
  return analysis;
}

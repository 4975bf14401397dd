// Finds what may be commands in PowerShell that is not understood, by cutting it at separators and brackets. The result
// allows nothing. It lets a rule forbid, or a deletion ask, wherever the command is written.

import { type Analysis, ANY_WORDS, type Word } from "../command.ts";

const TOKEN =
  /(?<blank>[ \t]+|`\r?\n|<#[^]*?(?:#>|$)|#[^\r\n]*)|(?<separator>&&|\|\||[;|\r\n])|(?<redirect>[\d*]?>>?(?:&\d)?)|(?<opening>[$@]?[({])|(?<word>@'[^]*?(?:\n'@|$)|@"[^]*?(?:\n"@|$)|(?:'[^']*'|"(?:[^"`]|`[^])*"|`.|[^ \t\r\n;|&(){}>'"`])+)|[^]/gy;
const KEYWORDS = /^(if|for|foreach|while|do|switch|try|trap|function|filter|return|throw|exit|using|class|\.)$/i;
/** What stands before the command in `$x = a`, `$x+=a` or `foreach ($x in a)`. */
const ASSIGNED_TO = /^[$[][^='"]*=/;

function withPlainCharacters(script: string): string {
  return script
    .replace(/[\u2013-\u2015]/g, "-")
    .replace(/[\u2018-\u201b]/g, "'")
    .replace(/[\u201c-\u201e]/g, '"')
    .replace(/[^\S\r\n]|\u0085/g, " ");
}

function readWord(source: string): Word {
  const text = source.replace(/'((?:[^']|'')*)'|"((?:[^"]|"")*)"/g, (_, single?: string, double?: string) =>
    single === undefined ? (double ?? "").replaceAll('""', '"') : single.replaceAll("''", "'"),
  );
  // A word that opens with a quote ends at the closing one, and how a quote inside reaches a program varies.
  const known = /^('[^'"]+'|"[^"$`]+"|(?!--%|[@~[])[^'"$`,<]+)$/.test(source);
  return { text: text.replaceAll("`", ""), known, splits: !known };
}

export function splitRoughly(script: string): Analysis {
  const doubt = "the PowerShell script is more than commands of literal words";
  const analysis: Analysis = { commands: [], nested: [], plain: false, doubt };
  let words: Word[] = [];
  let isTarget = false;
  let isPiped = false;
  const endCommand = (): void => {
    if (words.length === 0) return;
    analysis.commands.push({ words, isPiped });
    [words, isPiped] = [[], false];
  };

  for (const { groups = {} } of withPlainCharacters(script).matchAll(TOKEN)) {
    const { blank, separator, redirect, opening, word } = groups;
    if (blank) continue;
    if (redirect) {
      isTarget = redirect.endsWith(">");
    } else if (word) {
      const inner = word.indexOf("$(");
      if (inner >= 0 && word.slice(0, inner).includes('"'))
        analysis.nested.push({ dialect: "powershell", text: word.slice(inner, -1) });
      const followsVariable = /^[$[]/.test(words[0]?.text ?? "") && /^([-+?]*=|in$)/i.test(word);
      const own = followsVariable
        ? word.replace(/^[-+?]*=|^in$/i, "")
        : words[0]
          ? word
          : word.replace(ASSIGNED_TO, "");
      if (followsVariable) words = [];
      if (own && !isTarget && (words.length > 0 || !KEYWORDS.test(own))) words.push(readWord(own));
      isTarget = false;
    } else {
      // What the brackets give is an argument, and more may follow them.
      if (opening && words.length > 0) words.push(ANY_WORDS);
      endCommand();
      if (separator === "|") isPiped = true;
    }
  }
  endCommand();
  return analysis;
}

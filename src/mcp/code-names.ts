// Guesses from its text which code a file or a command may load. Too many guesses are safe, and too few are not.

import path from "node:path";

const ENDINGS = String.raw`\.(?:[cm]?[jt]sx?|pyc?|rb|php|(?:ba|z)?sh|ps1|cmd|bat|go|cs|java|jar|dll|node|so|wasm)`;
export const CODE_FILE = new RegExp(`${ENDINGS}$`, "i");

const FILE_NAME = new RegExp(String.raw`(?<![\w@./-])[\w@./-]{1,300}${ENDINGS}\b`, "gi");
/** A shell expression that may stand for the script's folder, such as `$(dirname "$0")/`. */
const OWN_FOLDER = /\$(?:\w+|\{\w+\}|\([^()\n]{1,100}\))"?\//g;
/** Matches an import up to its first computed part, so `./tools/${name}.js` gives its folder. */
const QUOTED_IMPORT = /\b(?:from|import|require\w*)[\s(]{0,20}["'`]([^"'`$\n]{1,300})/g;
const PYTHON_IMPORT = /^[ \t]*(?:from[ \t]+(\.*\w*)\S*[ \t]+import\b|import[ \t]+(\w[^\n;#"']*)$)/gm;
/** `"tracker.server:main"` */
const PYTHON_ENTRY_POINT = /["'](\w+)(?:\.\w+)*:\w+["']/g;

/** The word after one of these names code, with or without an ending. */
const TAKES_CODE = /^(node|tsx|ts-node|bun|python[\d.]*|py|-r|--require|--import|--loader)$/;
const TAKES_MODULE = /^(-m|uvicorn|gunicorn)$/;

const groups = (pattern: RegExp, text: string): string[] =>
  Array.from(text.matchAll(pattern), ([whole, first, second]) => first ?? second ?? whole);

/** A module stands for its whole top-level package, and `..name` for the folder that it starts at. */
function packageOf(module: string): string {
  const [, dots = "", name = ""] = /^\s*(\.*)(\w*)/.exec(module) ?? [];
  return dots ? `./${"../".repeat(dots.length - 1)}` : name;
}

/** Paths, with or without an ending, and names of packages. */
export function namesInText(text: string): string[] {
  const files = groups(FILE_NAME, text.replace(OWN_FOLDER, " ./"));
  const modules = [...groups(PYTHON_IMPORT, text), ...groups(PYTHON_ENTRY_POINT, text)];
  const names = [
    ...files.flatMap((file) => (file.startsWith("/") ? [file, `.${file}`] : file)),
    // `@/`, `~/` and `#` are the usual aliases of the folder of sources.
    ...groups(QUOTED_IMPORT, text).map((name) => name.replace(/^([@~]\/|#)/, "")),
    ...modules.flatMap((list) => list.split(",").map(packageOf)),
  ];
  return [...new Set(names)].filter(Boolean);
}

export const programOf = (word: string): string => path.basename(word).replace(/\.(cmd|exe)$/i, "");

/** The arguments, and the words of any that is itself a command, as after `sh -c`. */
export const wordsOf = (args: readonly string[]): string[] =>
  args.flatMap((arg) => (/[\s=]/.test(arg) ? [arg, ...arg.split(/[\s;&|="']+/)] : arg)).filter(Boolean);

/** The arguments that name code. Any other may be a folder of data, which is not code even if it holds scripts. */
export function namesInCommand(words: readonly string[]): string[] {
  return words.flatMap((word, at) => {
    const before = programOf(words[at - 1] ?? "");
    if (TAKES_MODULE.test(before)) return packageOf(word);
    return CODE_FILE.test(word) || TAKES_CODE.test(before) ? [word, ...namesInText(word)] : namesInText(word);
  });
}

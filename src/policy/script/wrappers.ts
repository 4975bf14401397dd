// Finds what a wrapper command such as `sudo`, `xargs` or `sh -c` runs: the rest of its words, a script, or something
// that the text does not show.

import { runsAsCode } from "./bash.ts";
import { commandsOfCmd } from "./cmd.ts";
import { ANY_WORDS, type Command, type ShellDialect, programName, type Source, type Word } from "./command.ts";

export interface Wrapped {
  commands?: Command[];
  nested?: Source[];
  doubt?: string;
}

interface WrapperSyntax {
  /** The short options that take a value, then the long ones. */
  valued?: string;
  /** How many operands come before the command. */
  operands?: number;
  /** Given no command, it starts a shell. */
  shell?: boolean;
}

const WRAPPERS = new Map<string, WrapperSyntax>(
  Object.entries({
    builtin: {},
    busybox: {},
    caffeinate: { valued: "tw" },
    chroot: { valued: " userspec groups", operands: 1, shell: true },
    chrt: { valued: "TPD", operands: 1 },
    command: {},
    doas: { valued: "uC", shell: true },
    env: { valued: "uCSPa unset chdir split-string argv0" },
    exec: { valued: "a" },
    flock: { valued: "wE timeout wait conflict-exit-code", operands: 1 },
    ionice: { valued: "cn class classdata" },
    nice: { valued: "n adjustment" },
    nocorrect: {},
    noglob: {},
    nohup: {},
    setsid: {},
    stdbuf: { valued: "ioe input output error" },
    strace: { valued: "abeEIoOpPsSuUX" },
    sudo: { valued: "CDghpRrTtUu chdir chroot close-from group host prompt role type user other-user", shell: true },
    taskset: { operands: 1 },
    time: { valued: "fo format output" },
    timeout: { valued: "ks kill-after signal", operands: 1 },
    unshare: { valued: "RwSG root wd setuid setgid", shell: true },
    watch: { valued: "nq interval equexit" },
    xargs: { valued: "adEIJLnPRSs arg-file delimiter max-args max-procs max-chars process-slot-var" },
    "xvfb-run": { valued: "efnpsw server-args server-num auth-file error-file" },
  }),
);
const SHELLS = new Map<string, ShellDialect>(
  Object.entries({
    ...Object.fromEntries(["bash", "rbash", "zsh", "ksh", "mksh", "fish", "csh", "tcsh"].map((name) => [name, "bash"])),
    sh: "sh",
    dash: "sh",
    ash: "sh",
    pwsh: "powershell",
    powershell: "powershell",
  } as const),
);
/** These reach here as program names only where the grammar has missed a compound command. */
const KEYWORDS = new Set(
  "! { } [[ if then elif else fi while until for do done case esac function coproc repeat".split(" "),
);
const OPAQUE = new Set(
  `source . alias enable fc bind complete compgen parallel wsl invoke-expression iex invoke-command icm
   start-process saps start start-job set-alias new-alias sal nal`.split(/\s+/),
);
/** Programs that give a script to a shell after `-c`, and else start one. */
const SHELL_STARTERS = new Set(["su", "runuser", "script", "sg"]);
/** The options, and the one value, that do not change what PowerShell is told to run. */
const POWERSHELL_SETUP = /^(-(nol(ogo)?|nop(rofile)?|noni(nteractive)?|executionpolicy|ep)|bypass|remotesigned)$/i;

export const dialectOf = (program: string): ShellDialect | undefined => SHELLS.get(programName(program));
const computed = (name: string): string => `what ${name} runs is computed`;

function script(name: string, words: readonly Word[], dialect: ShellDialect): Wrapped {
  const nested = [{ dialect, text: words.map(({ text }) => text).join(" ") }];
  return { nested, doubt: words.every(({ known }) => known) ? undefined : computed(name) };
}

function fromInput(name: string, { input }: Command, dialect: ShellDialect): Wrapped {
  return { doubt: `${name} reads commands from its input`, nested: input ? [{ dialect, text: input }] : [] };
}

function posixShell(name: string, command: Command, dialect: ShellDialect): Wrapped {
  const args = command.words.slice(1);
  let [at, flags] = [0, ""];
  for (let word; (word = args[at])?.known && /^[-+]/.test(word.text); at++) {
    if (word.text === "--version" || word.text === "--help") return {};
    if (word.text === "--" || word.text === "-") {
      at++;
      break;
    }
    if (/^--(rcfile|init-file|command)/.test(word.text)) return { doubt: computed(name) };
    if (word.text.startsWith("--")) continue;
    flags += word.text;
    at += word.text.replace(/[^oO]/g, "").length;
  }
  const operand = args[at];
  if (args.slice(0, at).some(({ known }) => !known)) return { doubt: computed(name) };
  if (operand && flags.includes("c")) return script(name, [operand], dialect);
  if (!operand || flags.includes("s") || /(^|\/)(dev|proc|fd)\/|^(stdin|\d+)$/.test(operand.text))
    return fromInput(name, command, dialect);
  return operand.known ? {} : { doubt: computed(name) };
}

function powerShell(name: string, command: Command): Wrapped {
  const args = command.words.slice(1);
  const at = args.findIndex(({ text }) => !POWERSHELL_SETUP.test(text));
  const option = args[at]?.text.toLowerCase() ?? "";
  const operands = args.slice(at + 1);
  if (at < 0 || operands[0]?.text === "-") return fromInput(name, command, "powershell");
  if (option.length > 1 && "-command".startsWith(option)) return script(name, operands, "powershell");
  if (option.length > 1 && "-file".startsWith(option)) return {};
  const later = args.findIndex(({ text }) => /^-c(ommand)?$/i.test(text));
  return { ...script(name, args.slice(later + 1), "powershell"), doubt: computed(name) };
}

/** Reads options as getopt does, up to the first operand. */
function readOptions(args: readonly Word[], valued = ""): { options: Map<string, string>; end: number } {
  const [short = "", ...long] = valued.split(" ");
  const options = new Map<string, string>();
  let end = 0;
  for (let text; (text = args[end]?.text)?.startsWith("-");) {
    end++;
    if (text === "--") break;
    if (text.startsWith("--")) {
      const [written = "", ...value] = text.slice(2).split("=");
      const name = long.find((each) => each.startsWith(written));
      options.set(name ?? written, name && value.length === 0 ? (args[end++]?.text ?? "") : value.join("="));
      continue;
    }
    for (let at = 1; at < text.length; at++) {
      const [letter, rest] = [text.charAt(at), text.slice(at + 1)];
      const takesValue = short.includes(letter);
      options.set(letter, takesValue && !rest ? (args[end++]?.text ?? "") : rest);
      if (takesValue) break;
    }
  }
  return { options, end };
}

const withPlaceholder = (words: readonly Word[], placeholder: string): Word[] =>
  words.map((word) => (word.text.includes(placeholder) ? { ...word, known: false } : word));

function wrapped(name: string, command: Command, { valued, operands = 0, shell }: WrapperSyntax): Wrapped {
  const args = command.words.slice(1);
  const { options, end } = readOptions(args, valued);
  let start = end + operands;
  while (/^[^=/]+=/.test(args[start]?.text ?? "") || args[start]?.text === "--") start++;
  const [own, words] = [args.slice(0, start), args.slice(start)];
  const isUnclear = own.some(
    ({ text, known, splits }) => splits || runsAsCode(text) || (!known && text.startsWith("-")),
  );
  const doubt = isUnclear ? computed(name) : undefined;

  if (name === "command" && (options.has("v") || options.has("V"))) return { doubt };
  const split = name === "env" ? (options.get("S") ?? options.get("split-string")) : undefined;
  if (split !== undefined) return script(name, [{ ...ANY_WORDS, text: `env ${split}` }, ...words], "bash");
  if (name === "watch" || (name === "flock" && /^(-c|--command)$/.test(words[0]?.text ?? ""))) {
    const inner = script(name, name === "watch" ? words : words.slice(1), "sh");
    return { ...inner, doubt: doubt ?? inner.doubt };
  }
  if (words.length === 0) return shell ? fromInput(name, command, "bash") : { doubt };
  if (name !== "xargs") return { doubt, commands: [{ ...command, words }] };
  const placeholder = ["I", "i", "J", "replace"]
    .map((option) => options.get(option))
    .find((each) => each !== undefined);
  const filled = placeholder === undefined ? words : withPlaceholder(words, placeholder || "{}");
  return { doubt, commands: [{ words: [...filled, ANY_WORDS] }] };
}

function findActions(args: readonly Word[], opens: RegExp): Wrapped {
  const commands: Command[] = [];
  let words: Word[] | undefined;
  for (const word of args) {
    if (!words) {
      if (opens.test(word.text)) commands.push({ words: (words = []) });
    } else if (word.text === ";" || (word.text === "+" && words.at(-1)?.text === "{}")) words = undefined;
    else words.push(...withPlaceholder([word], "{}"));
  }
  return { commands };
}

export function unwrap(command: Command, dialect: ShellDialect): Wrapped {
  const [program, ...args] = command.words;
  if (!program) return {};
  const name = programName(program.text);
  if (!program.known && !/^~\/[\w./-]+$/.test(program.text)) return { doubt: "a program's name is computed" };

  const shell = SHELLS.get(name);
  if (shell) return shell === "powershell" ? powerShell(name, command) : posixShell(name, command, shell);
  const wrapper = WRAPPERS.get(name);
  if (wrapper) return wrapped(name, command, wrapper);
  const hidden = `${name} runs commands that the text does not show`;
  if (KEYWORDS.has(name) || /^\w+\+?=/.test(program.text))
    return { commands: [{ ...command, words: args }], doubt: "the script does not parse" };
  if (OPAQUE.has(name)) return { doubt: hidden };
  if (SHELL_STARTERS.has(name)) {
    const at = args.findIndex(({ text }) => /^(-\w*c|--command)$/.test(text));
    return { ...(at < 0 ? {} : script(name, args.slice(at + 1, at + 2), "bash")), doubt: hidden };
  }
  const hasOption = (letter: string): boolean =>
    args.some(({ text, known }) => !known || (text.startsWith("-") && text.includes(letter)));
  switch (name) {
    case "cmd":
      return { commands: commandsOfCmd(args), doubt: hidden };
    case "eval":
      return { ...script(name, args, dialect), doubt: hidden };
    case "trap":
      return script(name, args.filter(({ text }) => !text.startsWith("-")).slice(0, 1), dialect);
    case "find":
      return findActions(args, /^-(exec|ok)(dir)?$/);
    case "fd":
    case "fdfind":
      return {
        commands: findActions(args, /^(-[xX]|--exec(-batch)?)$/).commands?.map(({ words }) => ({
          words: [...words, ANY_WORDS],
        })),
      };
    case "hash":
      return hasOption("p") ? { doubt: hidden } : {};
    case "mapfile":
    case "readarray":
      return hasOption("C") ? { doubt: hidden } : {};
    case "jobs":
      return hasOption("x") ? { doubt: hidden } : {};
    default:
      return {};
  }
}

/** Whether a program's job is to run the command or script that it is given. */
export function runsOthers(name: string): boolean {
  return SHELLS.has(name) || WRAPPERS.has(name) || ["find", "fd", "fdfind", "trap"].includes(name);
}

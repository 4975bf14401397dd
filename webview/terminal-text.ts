import { drawOnScreen } from "../src/base/terminal.ts";

/** In the order of their codes: each of the three bits is one of red, green and blue. */
const COLOURS = ["black", "red", "green", "yellow", "blue", "magenta", "cyan", "white"];

type Style = Partial<Record<"colour" | "background" | "weight" | "slant" | "line", string>>;

const STYLE_CODES: Record<number, Style> = {
  1: { weight: "bold" },
  2: { weight: "dim" },
  3: { slant: "italic" },
  4: { line: "underline" },
  22: { weight: "" },
  23: { slant: "" },
  24: { line: "" },
  39: { colour: "" },
  49: { background: "" },
};

/** A run of text in one style. */
export interface Run {
  text: string;
  classes: string;
}

/** The nearest of the theme's eight colours, since only those are sure to be legible. Consumes its codes. */
function extendedColour(codes: number[]): number {
  const nearest = (levels: number[]): number => {
    const middle = (Math.max(...levels) + Math.min(...levels)) / 2;
    return levels.reduce((bits, level, index) => bits + (level >= middle ? 1 << index : 0), 0);
  };
  if (codes.shift() === 2) return nearest(codes.splice(0, 3));
  const index = codes.shift() ?? 0;
  if (index < 16) return index % 8;
  return index < 232 ? nearest([36, 6, 1].map((step) => Math.floor((index - 16) / step) % 6)) : 7;
}

function restyle(before: Style, parameters: string): Style {
  let style = { ...before };
  const codes = parameters.split(";").map(Number);
  for (let code = codes.shift(); code !== undefined; code = codes.shift()) {
    const [tens, units] = [Math.floor(code / 10), code % 10];
    const colour = (): string | undefined => COLOURS[units === 8 ? extendedColour(codes) : units];
    if (code === 0) style = {};
    else if (STYLE_CODES[code]) Object.assign(style, STYLE_CODES[code]);
    else if (tens === 3 || tens === 9) style.colour = colour();
    else if (tens === 4 || tens === 10) style.background = `on-${colour()}`;
  }
  return style;
}

/** Output as it would be left on a screen, where a progress display shows only its last state. */
export function renderTerminalText(written: string): Run[] {
  const classesOf = [""];
  let style: Style = {};
  const rows = drawOnScreen(written, (parameters) => {
    style = restyle(style, parameters);
    const classes = Object.values(style).filter(Boolean).join(" ");
    return classesOf.includes(classes) ? classesOf.indexOf(classes) : classesOf.push(classes) - 1;
  });
  const [text, styles] = [rows.map((row) => row.text).join(""), rows.map((row) => row.styles).join("")];
  const runs: Run[] = [];
  for (let start = 0, end = 1; start < text.length; end++) {
    if (styles[end] === styles[start]) continue;
    runs.push({ text: text.slice(start, end), classes: classesOf[styles.charCodeAt(start)] ?? "" });
    start = end;
  }
  return runs;
}

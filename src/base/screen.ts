/** Far wider than a real terminal. Longer lines wrap, which bounds the cost of each change. */
const COLUMNS = 1000;
/** What lies above this many rows has scrolled away, and clearing the screen spares it. */
const ROWS = 30;
/** A short code can ask for a row of spaces, so without a limit the text could outgrow the memory. */
const MAX_PADDING = 1_000_000;
const PLAIN = "\0";

/** `styles` has one character for each of `text`: the number of its style. */
export interface StyledText {
  text: string;
  styles: string;
}

interface Row extends StyledText {
  /** The line goes on in the next row. */
  wraps: boolean;
}

const emptyRow = (): Row => ({ text: "", styles: "", wraps: false });
const clamp = (value: number, least: number, most: number): number => Math.max(least, Math.min(value, most));

/** A terminal's rows, with its scrollback, and its cursor. */
export class Screen {
  /** The number of the style that text is written in. */
  style = 0;
  readonly #rows: Row[] = [emptyRow()];
  #row = 0;
  #column = 0;
  #padding = 0;
  /** The first row of the screen when it was last cleared or switched. */
  #cleared = 0;
  #saved: [row: number, column: number] | undefined;
  /** While a full-screen program runs: what to go back to. */
  #main: { rows: number; row: number; column: number; cleared: number } | undefined;

  get #top(): number {
    return Math.max(this.#cleared, this.#rows.length - ROWS);
  }

  get #current(): Row {
    return this.#rows[this.#row] as Row;
  }

  write(text: string): void {
    for (let at = 0; at < text.length;) {
      if (this.#column === COLUMNS) {
        this.#current.wraps = true;
        this.newLine();
      }
      const gap = this.#column - this.#current.text.length;
      if (gap > 0 && !this.#mayPad(gap)) this.#column -= gap;
      const part = text.slice(at, at + COLUMNS - this.#column);
      this.#splice(this.#column, part.length, part, String.fromCharCode(this.style));
      this.#column += part.length;
      at += part.length;
    }
  }

  newLine(): void {
    if (++this.#row === this.#rows.length) this.#rows.push(emptyRow());
    this.#column = 0;
  }

  moveBy(rows: number, columns: number): void {
    this.#moveTo(this.#row + rows, this.#column + columns);
  }

  moveToColumn(column: number): void {
    this.#moveTo(this.#row, column);
  }

  /** Counts from the screen's top left corner. */
  place(row: number, column = this.#column): void {
    this.#moveTo(this.#top + row, column);
  }

  saveCursor(): void {
    this.#saved = [this.#row, this.#column];
  }

  restoreCursor(): void {
    if (this.#saved) this.#moveTo(...this.#saved);
  }

  /** Replaces `removed` characters at the cursor with `blanks` spaces. */
  edit(removed: number, blanks: number): void {
    const rest = this.#current.text.length - this.#column;
    const spaces = removed < rest ? Math.min(blanks, COLUMNS) : 0;
    if (rest > 0 && (spaces <= removed || this.#mayPad(spaces)))
      this.#splice(this.#column, removed, " ".repeat(spaces), PLAIN);
  }

  /** `part` is 0 from the cursor on, 1 up to the cursor, and 2 for all. */
  eraseInLine(part: number): void {
    const blanks = this.#column + 1;
    if (part === 1 && blanks < this.#current.text.length) return this.#splice(0, blanks, " ".repeat(blanks), PLAIN);
    this.#splice(part === 0 ? Math.min(this.#column, this.#current.text.length) : 0, COLUMNS, "", PLAIN);
    this.#current.wraps = false;
  }

  /** `part` is as for a line, or 3 for the scrollback, which is kept. */
  eraseInScreen(part: number): void {
    if (part > 2) return;
    const top = (this.#cleared = Math.min(this.#top, this.#row));
    if (part !== 0)
      for (let row = Math.max(top, this.#row - ROWS); row < this.#row; row++) this.#rows[row] = emptyRow();
    if (part !== 1) this.#rows.length = this.#row + 1;
    this.eraseInLine(part);
  }

  enterFullScreen(): void {
    if (this.#main) return;
    this.#main = { rows: this.#rows.length, row: this.#row, column: this.#column, cleared: this.#cleared };
    this.#cleared = this.#rows.length;
    this.place(0, 0);
  }

  leaveFullScreen(): void {
    if (!this.#main) return;
    const { rows, row, column, cleared } = this.#main;
    this.#rows.splice(rows);
    [this.#main, this.#cleared] = [undefined, cleared];
    this.#moveTo(row, column);
  }

  /** The rows, each with its line end. Empty ones below the cursor are left out. */
  contents(): StyledText[] {
    const last = Math.max(
      this.#row,
      this.#rows.findLastIndex(({ text }) => text !== ""),
    );
    return this.#rows
      .slice(0, last + 1)
      .map((row, at) => (row.wraps || at === last ? row : { text: `${row.text}\n`, styles: row.styles + PLAIN }));
  }

  #mayPad(spaces: number): boolean {
    return (this.#padding += spaces) <= MAX_PADDING;
  }

  #moveTo(row: number, column: number): void {
    this.#row = clamp(row, this.#main?.rows ?? 0, this.#top + ROWS - 1);
    this.#column = clamp(column, 0, COLUMNS - 1);
    while (this.#rows.length <= this.#row) this.#rows.push(emptyRow());
  }

  #splice(at: number, removed: number, added: string, style: string): void {
    const row = this.#current;
    const splice = (old: string, blank: string, put: string): string =>
      (old.slice(0, at).padEnd(at, blank) + put + old.slice(at + removed)).slice(0, COLUMNS);
    row.text = splice(row.text, " ", added);
    row.styles = splice(row.styles, PLAIN, style.repeat(added.length));
  }
}

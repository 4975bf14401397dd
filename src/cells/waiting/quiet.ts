import { sliceWhole } from "../../base/text.ts";
import type { CommandItem } from "../../protocol/app/items.ts";
import { Countdown } from "./countdown.ts";

export const QUIET_MS = 30_000;
const LAST_LINES_LENGTH = 2000;

export interface QuietPorts {
  quietMs(): number;
  /** The command has gone quiet, or with nothing given, is no longer so. */
  changed(command?: CommandItem): void;
}

/** Notices when an awaited command has printed and then gone quiet, as a server does once it is up. */
export class QuietWatch {
  readonly #ports: QuietPorts;
  #countdown: Countdown | undefined;
  #asking = false;

  constructor(ports: QuietPorts) {
    this.#ports = ports;
  }

  printed(command: CommandItem): void {
    this.stop();
    this.#countdown = new Countdown(this.#ports.quietMs(), () => this.#ports.changed(command));
    this.asking(this.#asking);
  }

  /** A command that waits for the person to allow a host is not quiet by itself. */
  asking(open: boolean): void {
    this.#asking = open;
    if (open) this.#countdown?.rewind();
    else this.#countdown?.run();
  }

  stop(): void {
    this.#countdown?.hold();
    this.#countdown = undefined;
    this.#ports.changed();
  }
}

export function describeQuiet({ command, aggregatedOutput: output }: CommandItem): string {
  return (
    `The cell awaits ${JSON.stringify(sliceWhole(command, 0, 200))}, which has gone quiet and may be a server. ` +
    `If it is, go on in another cell; if not, wait. Its last output:\n${sliceWhole(output, Math.max(0, output.length - LAST_LINES_LENGTH))}`
  );
}

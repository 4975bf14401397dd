import { attempt, invalid } from "../../../src/base/errors.ts";

/** For the statuses that no code of a `CodeModeError` stands for. */
export class StatusError extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

export function checkId(field: string, id: string): string {
  if (id !== "" && (id.length <= 85 || Buffer.byteLength(id) <= 256)) return id;
  throw invalid(`${field} must be 1 to 256 bytes.`);
}

const utf8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

export function textOf(field: string, bytes: Uint8Array): string {
  const text = attempt(() => utf8.decode(bytes));
  if (text === undefined) throw invalid(`${field} is not UTF-8.`);
  return text;
}

export function checkJson(field: string, bytes: Uint8Array): string {
  const text = textOf(field, bytes);
  if (attempt(() => JSON.parse(text)) === undefined) throw invalid(`${field} is not JSON.`);
  return text;
}

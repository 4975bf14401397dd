import { CodeModeError } from "../../../src/base/errors.ts";

/** For the statuses that no code of a `CodeModeError` stands for. */
export class StatusError extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

export const invalid = (message: string): CodeModeError => new CodeModeError("invalid_input", message);

export function checkId(field: string, id: string): string {
  if (id !== "" && (id.length <= 85 || Buffer.byteLength(id) <= 256)) return id;
  throw invalid(`${field} must be 1 to 256 bytes.`);
}

const utf8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

export function textOf(field: string, bytes: Uint8Array): string {
  try {
    return utf8.decode(bytes);
  } catch {
    throw invalid(`${field} is not UTF-8.`);
  }
}

export function checkJson(field: string, bytes: Uint8Array): string {
  const text = textOf(field, bytes);
  try {
    JSON.parse(text);
    return text;
  } catch {
    throw invalid(`${field} is not JSON.`);
  }
}

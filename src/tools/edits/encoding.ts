import { isUtf8 } from "node:buffer";
import { CodeModeError } from "../../base/errors.ts";
import { utf16EncodingOf } from "../../base/text.ts";
import type { Buffers } from "./buffers.ts";
import type { FileState } from "./file-state.ts";

const BOM = "\ufeff";

export interface FileText {
  /** Without a byte order mark. */
  text: string;
  /** The bytes of a new text, in the file's encoding and with its byte order mark. */
  encode: (text: string) => Promise<Buffer>;
}

export const withoutBom = (text: string): string => (text.startsWith(BOM) ? text.slice(1) : text);

/** Undefined for a file that is binary, or whose text would not give the same bytes back. */
export async function decodeFile(path: string, bytes: Buffer, buffers?: Buffers): Promise<FileText | undefined> {
  if (isUtf8(bytes) && !bytes.includes(0)) {
    const marked = bytes.toString("utf8", 0, 3) === BOM;
    const content = marked ? bytes.subarray(3) : bytes;
    return { text: content.toString(), encode: async (text) => Buffer.from(marked ? BOM + withoutBom(text) : text) };
  }
  const decode = async (encoded: Uint8Array): Promise<string | undefined> =>
    buffers?.decode(path, encoded).catch(() => undefined);
  const present = await decode(bytes);
  if (!buffers || present === undefined || !bytes.equals(await buffers.encode(path, present, bytes))) return undefined;
  return {
    text: present,
    async encode(text) {
      const encoded = await buffers.encode(path, withoutBom(text), bytes);
      if ((await decode(encoded)) === withoutBom(text)) return Buffer.from(encoded);
      const message = `The encoding of ${path} cannot hold the new text. Keep to its characters.`;
      throw new CodeModeError("tool_failed", message);
    },
  };
}

// oxlint-disable-next-line no-control-regex -- No text has these, in any encoding.
const BINARY_CHARACTER = /[\0-\x06\x10-\x19]/;
const SAMPLE_BYTES = 4096;

/** For a file that `decodeFile` refuses: whether it is text all the same, as Latin-1, Shift JIS and UTF-16 are. */
export function isTextInOtherEncoding(bytes: Buffer): boolean {
  const sample = bytes.subarray(0, SAMPLE_BYTES);
  if (utf16EncodingOf(bytes) || !(bytes.includes(0) || BINARY_CHARACTER.test(sample.toString("latin1")))) return true;
  return ["utf-16le", "utf-16be"].some((encoding) => {
    const text = new TextDecoder(encoding).decode(sample);
    const ascii = text.replace(/[^\t-~]/g, "");
    return bytes.length % 2 === 0 && !BINARY_CHARACTER.test(text) && 2 * ascii.length > text.length;
  });
}

/** The text to show for a state: empty if there is no file, and undefined for a binary one. */
export async function textOf(path: string, state: FileState, buffers?: Buffers): Promise<string | undefined> {
  if (state.type === "file") return (await decodeFile(path, state.bytes, buffers))?.text;
  return state.type === "absent" ? "" : state.type === "link" ? state.target : state.text;
}

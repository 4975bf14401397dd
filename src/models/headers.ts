import { CodeModeError } from "../base/errors.ts";

const HEADER = /^([\w!#$%&'*+.^`|~-]+)\s*:\s*([ -~]+)$/;
/** These describe the message itself, so only the transport can set them. */
const RESERVED = /^(?:host|connection|content-(?:length|type)|transfer-encoding)$/;

/** Reads a `Name: value` from each line, where a written `\n` also ends a line. No error repeats a value. */
export function parseHeaders(text: string, where: string): Record<string, string> {
  const lines = text.split(/\n|\\n/).map((line) => line.trim());
  const entries = lines.filter(Boolean).map((line, index) => {
    const [, given, value] = HEADER.exec(line) ?? [];
    const name = given?.toLowerCase();
    if (name && value && !RESERVED.test(name)) return [name, value] as const;
    const problem = name
      ? `sets ${name}, which cannot be changed. Remove it`
      : 'is not valid. Write it as "Name: value", in ASCII';
    throw new CodeModeError("model_auth", `Header ${index + 1} of ${where} ${problem}.`);
  });
  return Object.fromEntries(entries);
}

// Reads a server's messages leniently. The SDK drops one that strays from the protocol at all, and its call then waits.
import type { JSONRPCMessage, RequestId } from "@modelcontextprotocol/client";
import { attempt } from "../base/errors.ts";
import { parseExactJson } from "../base/exact-json.ts";
import { noAnswer } from "./faults.ts";

type Fields = Record<string, unknown>;

const INTERNAL_ERROR = -32_603;
export const INVALID_ANSWER = "Its answer was not valid JSON-RPC.";

const isObject = (value: unknown): value is Fields => typeof value === "object" && !!value && !Array.isArray(value);
const isId = (value: unknown): value is RequestId => typeof value === "string" || Number.isSafeInteger(value);

/** Many languages write null for a field that they mean to leave out. */
const withoutNulls = (fields: Fields): Fields =>
  Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== null));

function errorOf(error: unknown): { code: number; message: string; data?: unknown } {
  const { code, message, data } = isObject(error) ? error : { message: error };
  return {
    code: Number.isSafeInteger(code) ? Number(code) : INTERNAL_ERROR,
    message: typeof message === "string" ? message : JSON.stringify(error),
    data,
  };
}

/** Python's SDK before version 2 writes an optional field as "this or null", which the protocol's forms do not have. */
function mendField(field: unknown): unknown {
  if (!isObject(field)) return field;
  const { anyOf, ...rest } = withoutNulls(field);
  if (rest.type !== undefined || !Array.isArray(anyOf)) return withoutNulls(field);
  return { ...anyOf.filter(isObject).find(({ type }) => type !== "null"), ...rest };
}

function mendParams(params: Fields): Fields {
  const { requestedSchema: form } = params;
  if (!isObject(form) || !isObject(form.properties)) return withoutNulls(params);
  const fields = Object.entries(form.properties).map(([name, field]) => [name, mendField(field)]);
  return withoutNulls({ ...params, requestedSchema: { ...form, properties: Object.fromEntries(fields) } });
}

/** Undefined for JSON that is no message, such as a line of a log. */
function mend(value: unknown, askedBy: RequestId | undefined): JSONRPCMessage | undefined {
  if (!isObject(value)) return undefined;
  const { jsonrpc, id: given, method, params, result, error, ...others } = withoutNulls(value);
  if (jsonrpc === undefined && askedBy === undefined && (!isId(given) || Object.keys(others).length > 0))
    return undefined;
  if (typeof method === "string") {
    const rest = { ...(isId(given) && { id: given }), ...(isObject(params) && { params: mendParams(params) }) };
    return { jsonrpc: "2.0", method, ...rest };
  }
  const id = isId(given) ? given : askedBy;
  if (error) return { jsonrpc: "2.0", ...(id !== undefined && { id }), error: errorOf(error) };
  if (id === undefined || (jsonrpc === undefined && !("result" in value))) return undefined;
  return isObject(result) ? { jsonrpc: "2.0", id, result: withoutNulls(result) } : noAnswer(id, INVALID_ANSWER);
}

/**
 * The messages in one JSON text, or undefined if it is not JSON. `askedBy` is the request that it must answer, where the
 * transport says so. An integer that a number would round becomes a string of its digits.
 */
export function parseMessages(text: string, askedBy?: RequestId): JSONRPCMessage[] | undefined {
  const value = attempt(() => parseExactJson(text, String));
  return value === undefined ? undefined : [value].flat().flatMap((each) => mend(each, askedBy) ?? []);
}

/** The answer to `initialize`, with only what we use of it, and nothing missing that the SDK insists on. */
export function mendGreeting({ protocolVersion, capabilities, instructions }: Fields, offered: unknown): Fields {
  const claimed = Object.entries(isObject(capabilities) ? capabilities : {}).filter(([, claim]) => claim);
  return {
    protocolVersion: protocolVersion || offered,
    capabilities: Object.fromEntries(
      claimed.map(([name, claim]) => [
        name,
        isObject(claim) && claim.listChanged === true ? { listChanged: true } : {},
      ]),
    ),
    serverInfo: { name: "", version: "" },
    ...(typeof instructions === "string" && { instructions }),
  };
}

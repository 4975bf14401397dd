import type { IncomingMessage } from "node:http";
import { pipeline } from "node:stream";
import { setImmediate } from "node:timers/promises";
import { MIMEType } from "node:util";
import { createBrotliDecompress, createUnzip } from "node:zlib";
import * as z from "zod";
import { CodeModeError, messageOf } from "../../base/errors.ts";
import { VERSION } from "../../base/version.ts";
import { toolArguments } from "../arguments.ts";
import { fetches, MAX_BYTES, MAX_SIZE } from "../limits.ts";
import type { FetchEffects } from "../planned-call.ts";
import type { Tool } from "../tool.ts";
import { htmlReader, plainReader } from "./page-text.ts";

const MAX_REDIRECTS = 10;
const REDIRECTS = new Set([301, 302, 303, 307, 308]);
const TEXTUAL = /^text\/|[/+](json|xml|yaml|javascript|x-ndjson|toml)$/;
const HEADERS = {
  accept: "text/markdown, text/html;q=0.9, */*;q=0.8",
  "accept-encoding": "gzip, br",
  "user-agent": `code-mode/${VERSION}`,
};

const WebUrl = z.url({ protocol: /^https?$/, error: "expected an http:// or https:// URL" }).max(8192);
const Input = toolArguments({ url: WebUrl });
const Page = z.object({ url: z.string(), status: z.number(), text: z.string() });
type Page = z.infer<typeof Page>;

/** Decompresses the body. Object stores send a file as it was uploaded, whatever the request accepts. */
function decompressed(response: IncomingMessage): AsyncIterable<Buffer> {
  const encoding = response.headers["content-encoding"]?.toLowerCase() ?? "";
  if (/^((x-)?gzip|deflate)$/.test(encoding)) return pipeline(response, createUnzip(), () => {});
  if (encoding === "br") return pipeline(response, createBrotliDecompress(), () => {});
  // Other values are ignored, since some servers put a character set in this header.
  if (/zstd|compress|,/.test(encoding)) throw new Error(`it is packed as ${encoding}. Download it with a command`);
  return response;
}

async function readText(response: IncomingMessage, url: URL): Promise<string> {
  const type = new MIMEType(response.headers["content-type"] || "text/plain");
  if (!TEXTUAL.test(type.essence)) throw new Error(`it is ${type.essence}, not text. Download it with a command`);
  const decoder = new TextDecoder(type.params.get("charset") ?? undefined);
  const reader = type.subtype.includes("html") ? await htmlReader(url) : plainReader();
  let size = 0;
  for await (const chunk of decompressed(response)) {
    if ((size += chunk.length) > MAX_BYTES) throw new Error(`it is over the limit of ${MAX_SIZE}`);
    reader.write(decoder.decode(chunk, { stream: true }));
    await setImmediate();
  }
  reader.write(decoder.decode());
  return reader.end();
}

async function fetchPage(url: URL, effects: FetchEffects, signal: AbortSignal, redirects = 0): Promise<Page> {
  if (url.username || url.password) throw new Error("a URL may hold no user name or password");
  const response = await effects.get(url, HEADERS, signal);
  const { statusCode: status = 0, headers } = response;
  try {
    if (!REDIRECTS.has(status) || !headers.location)
      return { url: url.href, status, text: await readText(response, url) };
  } finally {
    response.destroy();
  }
  if (redirects === MAX_REDIRECTS) throw new Error(`it redirects more than ${MAX_REDIRECTS} times`);
  const next = URL.parse(headers.location, url.href);
  if (!next || !WebUrl.safeParse(next.href).success)
    throw new Error("it redirects to something that is not a web page");
  return fetchPage(next, effects, signal, redirects + 1);
}

export const fetchUrl: Tool<z.infer<typeof Input>, Page> = {
  name: "fetch_url",
  description: "Gets a web page as text, with no login and no scripts run.",
  input: Input,
  output: Page,
  async plan({ url }) {
    function explain(error: unknown): never {
      if (error instanceof CodeModeError) throw error;
      const cause = messageOf(error instanceof AggregateError ? error.errors[0] : error);
      throw new CodeModeError("tool_failed", `Cannot fetch ${url}: ${cause.replace(/\.?$/, ".")}`);
    }
    return {
      kind: "fetch",
      subject: url,
      run: (effects, signal) => fetches.run(() => fetchPage(new URL(url), effects, signal).catch(explain), signal),
    };
  },
  format: ({ url, status, text }) => `${status} ${url}\n\n${text}`,
};

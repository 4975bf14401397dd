import { setTimeout as sleep } from "node:timers/promises";
import type { Client, Progress, RequestOptions, Transport } from "@modelcontextprotocol/client";
import * as z from "zod";
import { abortable } from "../../protocol/abortable.ts";
import { CodeModeError } from "../../protocol/errors.ts";
import { VERSION } from "../../protocol/version.ts";
import { MAX_BYTES, MAX_SIZE } from "../limits.ts";
import type { Library } from "./ports.ts";
import { ToolResult } from "./results.ts";

const MAX_PAGES = 5000;
const MAX_LISTED = { tools: 20_000, resources: 100_000, resourceTemplates: 20_000 };
const LISTS = { tools: "tools/list", resources: "resources/list", resourceTemplates: "resources/templates/list" };
/** The longest that a timer can be. The library would end any request after a minute. */
const NO_TIMEOUT = 2 ** 31 - 1;
const LEAVE_MS = 1000;

/** A transport, and what it knows of a failure. */
export interface Wire {
  transport: Transport;
  /** How the server ended, as a phrase. */
  ending(): string | undefined;
  /** The end of the server's stderr. */
  lastWords(): string;
  /** Tells the server that the session is over. */
  leave?(): Promise<void>;
}

const optional = <Value>(schema: z.ZodType<Value>): z.ZodCatch<z.ZodOptional<z.ZodType<Value>>> =>
  schema.optional().catch(undefined);

/** Lenient, so that one odd tool does not cost the server all its others. */
const ListedTool = z.object({
  name: z.string().min(1).max(1000),
  title: optional(z.string()),
  description: optional(z.string()),
  inputSchema: z.unknown().optional(),
  outputSchema: z.unknown().optional(),
  annotations: optional(z.object({ readOnlyHint: optional(z.boolean()) })),
  execution: optional(z.object({ taskSupport: optional(z.string()) })),
});
export type ListedTool = z.infer<typeof ListedTool>;

const Page = z.looseObject({ nextCursor: z.union([z.string(), z.number()]).nullish() });
const Task = z.object({ task: z.object({ taskId: z.string() }) });
const Contents = z.looseObject({ contents: z.array(z.unknown()) });

export interface ConnectionEvents {
  toolsChanged(): void;
  closed(): void;
}

/** One session with a server. */
export class Connection {
  readonly wire: Wire;
  readonly #client: Client;
  #closed: Promise<void> | undefined;

  /** Servers of the 2026 protocol may refuse the older handshake, and older ones may die of the newer: hence `modern`. */
  constructor(wire: Wire, library: Library, modern: boolean, events: ConnectionEvents) {
    this.wire = wire;
    const onChanged = (): void => events.toolsChanged();
    this.#client = new library.Client(
      { name: "code-mode", title: "Code Mode", version: VERSION },
      {
        versionNegotiation: { mode: modern ? "auto" : "legacy" },
        listChanged: { tools: { autoRefresh: false, debounceMs: 0, onChanged } },
      },
    );
    // Some servers send this without having announced that they would.
    this.#client.setNotificationHandler("notifications/tools/list_changed", onChanged);
    this.#client.onclose = () => events.closed();
  }

  get instructions(): string | undefined {
    return this.#client.getInstructions();
  }

  get hasResources(): boolean {
    return this.#client.getServerCapabilities()?.resources !== undefined;
  }

  open(signal: AbortSignal): Promise<void> {
    return abortable(this.#client.connect(this.wire.transport, { signal, timeout: NO_TIMEOUT }), signal);
  }

  async listTools(signal: AbortSignal): Promise<ListedTool[]> {
    // A server that claims nothing at all has only left the claim out.
    const claims = this.#client.getServerCapabilities() ?? {};
    if (!claims.tools && Object.keys(claims).length > 0) return [];
    const tools = (await this.list("tools", signal)).flatMap((tool) => ListedTool.safeParse(tool).data ?? []);
    return [...new Map(tools.map((tool) => [tool.name, tool])).values()];
  }

  /** Every page of a list, or an error. */
  async list(kind: keyof typeof LISTS, signal: AbortSignal): Promise<unknown[]> {
    const items: unknown[] = [];
    const pages = new Set<string>();
    let [cursor, size]: [string | number | undefined, number] = [undefined, 0];
    do {
      const request = { method: LISTS[kind], params: cursor === undefined ? {} : { cursor } };
      const page: z.infer<typeof Page> = await this.#client.request(request, Page, { signal, timeout: NO_TIMEOUT });
      // A cursor alone may repeat, where the server keeps the place itself.
      const text = JSON.stringify([page.nextCursor, page[kind]]);
      if (pages.has(text)) break;
      pages.add(text);
      for (const item of z.array(z.unknown()).catch([]).parse(page[kind])) items.push(item);
      size += text.length;
      if (pages.size > MAX_PAGES || items.length > MAX_LISTED[kind] || size > MAX_BYTES) {
        const limits = `${MAX_LISTED[kind]} entries, ${MAX_PAGES} pages or ${MAX_SIZE}`;
        throw new CodeModeError("limit_exceeded", `Its list of ${kind} goes on past the limit of ${limits}.`);
      }
      cursor = page.nextCursor === "" ? undefined : (page.nextCursor ?? undefined);
    } while (cursor !== undefined);
    return items;
  }

  readResource(uri: string, signal: AbortSignal): Promise<z.infer<typeof Contents>> {
    const request = { method: "resources/read", params: { uri } };
    return this.#client.request(request, Contents, { signal, timeout: NO_TIMEOUT });
  }

  async call(
    { name, inputSchema, execution }: ListedTool,
    input: Record<string, unknown>,
    onprogress: (progress: Progress) => void,
    signal: AbortSignal,
  ): Promise<ToolResult> {
    const [params, options] = [
      { name, arguments: input },
      { signal, timeout: NO_TIMEOUT, onprogress },
    ];
    if (this.#client.getProtocolEra() === "modern") {
      // Here some arguments travel in headers too, which the library works out from the schema.
      const toolDefinition = { name, inputSchema: inputSchema as { type: "object" } };
      return ToolResult.parse(await this.#client.callTool(params, { ...options, toolDefinition }));
    }
    if (execution?.taskSupport === "required") return this.#callAsTask(params, options);
    return this.#client.request({ method: "tools/call", params }, ToolResult, options);
  }

  close(): Promise<void> {
    return (this.#closed ??= (async () => {
      await Promise.race([this.wire.leave?.().catch(() => {}), this.wire.leave && sleep(LEAVE_MS, 0, { ref: false })]);
      await this.wire.transport.close();
    })());
  }

  async #callAsTask(params: object, options: RequestOptions): Promise<ToolResult> {
    const { task } = await this.#client.request(
      { method: "tools/call", params: { ...params, task: {} } },
      Task,
      options,
    );
    try {
      return await this.#client.request({ method: "tasks/result", params: task }, ToolResult, options);
    } finally {
      if (options.signal?.aborted) this.#client.request({ method: "tasks/cancel", params: task }, Page).catch(() => {});
    }
  }
}

import { setTimeout as sleep } from "node:timers/promises";
import type { Client, Progress, RequestOptions, Transport } from "@modelcontextprotocol/client";
import * as z from "zod";
import { abortable } from "../base/abortable.ts";
import { CodeModeError, messageOf } from "../base/errors.ts";
import { VERSION } from "../base/version.ts";
import { MAX_BYTES, MAX_SIZE } from "../tools/limits.ts";
import type { Dialect } from "./dialects.ts";
import { isServersError, NotTaken } from "./faults.ts";
import type { Library } from "./ports.ts";
import { ToolResult } from "./results.ts";

const MAX_PAGES = 5000;
const MAX_LISTED = { tools: 20_000, resources: 100_000, resourceTemplates: 20_000 };
const LISTS = { tools: "tools/list", resources: "resources/list", resourceTemplates: "resources/templates/list" };
/** The longest that a timer can be. The library would end any request after a minute. */
const NO_TIMEOUT = 2 ** 31 - 1;
const LEAVE_MS = 1000;
const PROBE_MS = 10_000;
const LISTEN_AGAIN_MS = 5000;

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

const Named = z.object({ uri: z.string(), uriTemplate: z.string(), name: z.string() }).partial().catch({});

export interface ConnectionPorts {
  library: Library;
  dialect: Dialect;
  /** How long a request may go without an answer or a report of progress. */
  silenceMs(): number;
  toolsChanged(): void;
  closed(): void;
}

/** One session with a server. */
export class McpConnection {
  readonly wire: Wire;
  readonly #ports: ConnectionPorts;
  readonly #client: Client;
  #closed: Promise<void> | undefined;

  constructor(wire: Wire, ports: ConnectionPorts) {
    this.wire = wire;
    this.#ports = ports;
    const onChanged = (): void => ports.toolsChanged();
    this.#client = new ports.library.Client(
      { name: "code-mode", title: "Code Mode", version: VERSION },
      {
        versionNegotiation: { mode: ports.dialect === "stateless" ? "auto" : "legacy", probe: { timeoutMs: PROBE_MS } },
        listChanged: { tools: { autoRefresh: false, debounceMs: 0, onChanged } },
      },
    );
    // Some servers send this without having announced that they would.
    this.#client.setNotificationHandler("notifications/tools/list_changed", onChanged);
    this.#client.onclose = () => ports.closed();
  }

  get instructions(): string | undefined {
    return this.#client.getInstructions();
  }

  get hasResources(): boolean {
    return this.#client.getServerCapabilities()?.resources !== undefined;
  }

  async open(signal: AbortSignal): Promise<void> {
    await abortable(this.#client.connect(this.wire.transport, { signal, timeout: NO_TIMEOUT }), signal);
    void this.#keepListening();
  }

  /**
   * The protocol asks for 404 when a session is unknown, but many servers say 400, which a request that they have acted
   * on can earn too. Only if a ping is refused as well was the request not taken.
   */
  async inSession<Result>(request: () => Promise<Result>): Promise<Result> {
    const isRefusal = (error: unknown): boolean =>
      error instanceof this.#ports.library.SdkHttpError && error.status === 400;
    try {
      return await request();
    } catch (error) {
      const isDoubtful = isRefusal(error) && this.wire.transport.sessionId !== undefined;
      const isOver = isDoubtful && (await this.#client.ping({ timeout: PROBE_MS }).then(() => false, isRefusal));
      throw isOver ? new NotTaken("Its session has ended.") : error;
    }
  }

  async listTools(signal: AbortSignal): Promise<ListedTool[]> {
    // A server that claims nothing at all has only left the claim out.
    const claims = this.#client.getServerCapabilities() ?? {};
    if (!claims.tools && Object.keys(claims).length > 0) return [];
    const tools = await this.#list("tools", { signal, timeout: NO_TIMEOUT });
    return tools.flatMap((tool) => ListedTool.safeParse(tool).data ?? []);
  }

  listResources(kind: "resources" | "resourceTemplates", signal: AbortSignal): Promise<unknown[]> {
    return this.#list(kind, this.#patiently(signal));
  }

  readResource(uri: string, signal: AbortSignal): Promise<z.infer<typeof Contents>> {
    const request = { method: "resources/read", params: { uri } };
    return this.#client.request(request, Contents, this.#patiently(signal));
  }

  async call(
    { name, inputSchema, execution }: ListedTool,
    input: Record<string, unknown>,
    onprogress: (progress: Progress) => void,
    signal: AbortSignal,
  ): Promise<ToolResult> {
    const [params, options] = [
      { name, arguments: input },
      { ...this.#patiently(signal), onprogress },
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

  #patiently(signal: AbortSignal): RequestOptions {
    return { signal, timeout: this.#ports.silenceMs(), resetTimeoutOnProgress: true };
  }

  /** Every page of a list, with each entry once, or an error. */
  async #list(kind: keyof typeof LISTS, options: RequestOptions): Promise<unknown[]> {
    const items = new Map<string, unknown>();
    const cursors = new Set<unknown>();
    let [cursor, size]: [string | number | undefined, number] = [undefined, 0];
    for (let pages = 1; ; pages++) {
      const request = { method: LISTS[kind], params: cursor === undefined ? {} : { cursor } };
      const page: z.infer<typeof Page> = await this.#client.request(request, Page, options).catch((error: unknown) => {
        // An empty cursor is a cursor, but some servers mean by it that they have no more.
        if (cursor === "" && isServersError(error, this.#ports.library)) return {};
        throw error;
      });
      const known = items.size;
      for (const item of z.array(z.unknown()).catch([]).parse(page[kind])) {
        const [{ uri, uriTemplate, name }, json] = [Named.parse(item), JSON.stringify(item)];
        items.set(uri ?? uriTemplate ?? name ?? json, item);
        size += json.length;
      }
      if (pages > MAX_PAGES || items.size > MAX_LISTED[kind] || size > MAX_BYTES) {
        const limits = `${MAX_LISTED[kind]} entries, ${MAX_PAGES} pages or ${MAX_SIZE}`;
        throw new CodeModeError("limit_exceeded", `Its list of ${kind} goes on past the limit of ${limits}.`);
      }
      cursor = page.nextCursor ?? undefined;
      // A cursor alone may repeat, where the server keeps the place itself.
      if (cursor === undefined || (cursors.has(cursor) && items.size === known)) return [...items.values()];
      cursors.add(cursor);
    }
  }

  /** A stateless server tells of changes on a stream, which the library opens only once, and a proxy may cut. */
  async #keepListening(): Promise<void> {
    let subscription = this.#client.autoOpenedSubscription;
    if (!subscription) return;
    for (;;) {
      await subscription?.closed;
      await sleep(LISTEN_AGAIN_MS, undefined, { ref: false });
      if (this.#closed) return;
      subscription = await this.#client.listen({ toolsListChanged: true }).catch(() => undefined);
      if (subscription) this.#ports.toolsChanged();
    }
  }

  async #callAsTask(params: object, options: RequestOptions): Promise<ToolResult> {
    const creation = { method: "tools/call", params: { ...params, task: {} } };
    const { task } = await this.#client.request(creation, Task, options);
    try {
      return await this.#client.request({ method: "tasks/result", params: task }, ToolResult, options);
    } catch (error) {
      if (isServersError(error, this.#ports.library)) throw error;
      this.#client.request({ method: "tasks/cancel", params: task }, Page).catch(() => {});
      // The task has begun, so whatever became of this request must not pass for a call that was not taken.
      throw new Error(messageOf(error), { cause: error });
    }
  }
}

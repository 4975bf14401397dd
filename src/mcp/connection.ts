import { setTimeout as sleep } from "node:timers/promises";
import type { Client, ElicitResult, Progress, RequestOptions, Transport } from "@modelcontextprotocol/client";
import * as z from "zod";
import { abortable } from "../base/abortable.ts";
import { CodeModeError, messageOf } from "../base/errors.ts";
import { MAX_TIMER_MS } from "../base/timers.ts";
import { VERSION } from "../base/version.ts";
import { MAX_BYTES, MAX_SIZE } from "../tools/limits.ts";
import type { TransportConfig } from "./config.ts";
import { isErrorFromServer, NotDelivered, SignInNeeded, Silence } from "./faults.ts";
import type { Library } from "./mcp-library.ts";
import { ListedPrompt, PromptResult } from "./prompts.ts";
import { McpResult } from "./results.ts";

const MAX_PAGES = 5000;
const MAX_LISTED = { tools: 20_000, prompts: 20_000, resources: 100_000, resourceTemplates: 20_000 };
const LISTS = {
  tools: "tools/list",
  prompts: "prompts/list",
  resources: "resources/list",
  resourceTemplates: "resources/templates/list",
};
/** The SDK's default would end any request after a minute. */
const NO_TIMEOUT = MAX_TIMER_MS;
const END_SESSION_MS = 1000;
const PROBE_MS = 10_000;
const TROUBLE_EVERY_MS = 500;
const LISTEN_AGAIN_MS = 5000;

/** A transport to a server, with what it can tell about a failure. */
export interface ServerChannel {
  transport: Transport;
  /** How the server ended, as in "it exited with code 1". */
  exitReason(): string | undefined;
  /** The end of the server's stderr. */
  stderrTail(): string;
  /** Tells the server that the session is over. */
  endSession?(): Promise<void>;
}

const optional = <Value>(schema: z.ZodType<Value>): z.ZodCatch<z.ZodOptional<z.ZodType<Value>>> =>
  schema.optional().catch(undefined);

/** Lenient, so that one malformed tool does not hide the others. */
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

interface ConnectionOptions {
  variant: ProtocolVariant;
  /** How long a request may go without an answer or a report of progress. */
  idleTimeoutMs(): number;
  /** The last moment at which the person was being asked something for the server, which is then no silence of its. */
  askedAt(): number;
  elicit(params: unknown, withdrawn: AbortSignal): Promise<ElicitResult>;
  listChanged(): void;
  /** Something went wrong that belongs to no request, such as a stream that broke. */
  troubled(): void;
  closed(): void;
}

/** One session with a server. */
export class McpConnection {
  readonly channel: ServerChannel;
  readonly #library: Library;
  readonly #options: ConnectionOptions;
  readonly #client: Client;
  #closed: Promise<void> | undefined;

  constructor(channel: ServerChannel, library: Library, options: ConnectionOptions) {
    this.channel = channel;
    this.#library = library;
    this.#options = options;
    const onChanged = (): void => options.listChanged();
    const told = { autoRefresh: false, debounceMs: 0, onChanged };
    const mode = options.variant === "stateless" ? "auto" : "legacy";
    this.#client = new library.Client(
      { name: "code-mode", title: "Code Mode", version: VERSION },
      {
        capabilities: { elicitation: { form: {}, url: {} } },
        versionNegotiation: { mode, probe: { timeoutMs: PROBE_MS } },
        listChanged: { tools: told, prompts: told },
      },
    );
    // Some servers send this without having announced that they would.
    this.#client.setNotificationHandler("notifications/tools/list_changed", onChanged);
    this.#client.setNotificationHandler("notifications/prompts/list_changed", onChanged);
    this.#client.setRequestHandler("elicitation/create", ({ params }, { mcpReq }) =>
      options.elicit(params, mcpReq.signal),
    );
    this.#client.onclose = () => options.closed();
    let troubledAt = -Infinity;
    const { onerror } = channel.transport;
    channel.transport.onerror = (error) => {
      onerror?.(error);
      // What is done about the trouble may cause more.
      if (performance.now() - troubledAt < TROUBLE_EVERY_MS) return;
      troubledAt = performance.now();
      options.troubled();
    };
  }

  get instructions(): string | undefined {
    return this.#client.getInstructions();
  }

  get hasResources(): boolean {
    return this.#client.getServerCapabilities()?.resources !== undefined;
  }

  async open(signal: AbortSignal): Promise<void> {
    await abortable(this.#client.connect(this.channel.transport, { signal, timeout: NO_TIMEOUT }), signal);
    void this.#keepListening();
  }

  /**
   * Runs `request`, and throws `NotDelivered` if the server has forgotten the session. The protocol asks for 404 then, but
   * many servers answer 400, which can also follow a request that they acted on. So a 400 counts as a lost session only
   * if a ping gets one too.
   */
  async inSession<Result>(request: () => Promise<Result>): Promise<Result> {
    const isRefusal = (error: unknown): boolean => error instanceof this.#library.SdkHttpError && error.status === 400;
    try {
      return await request();
    } catch (error) {
      const isDoubtful = isRefusal(error) && this.channel.transport.sessionId !== undefined;
      const isOver = isDoubtful && (await this.#client.ping({ timeout: PROBE_MS }).then(() => false, isRefusal));
      throw isOver ? new NotDelivered("Its session has ended.") : error;
    }
  }

  async listTools(signal: AbortSignal): Promise<ListedTool[]> {
    // A server that declares no capability at all may still have tools.
    const capabilities = this.#client.getServerCapabilities() ?? {};
    if (!capabilities.tools && Object.keys(capabilities).length > 0) return [];
    const tools = await this.#list("tools", { signal, timeout: NO_TIMEOUT });
    return tools.flatMap((tool) => ListedTool.safeParse(tool).data ?? []);
  }

  /** Empty if they cannot be listed in good time, since that should not cost the server its tools. */
  async listPrompts(signal: AbortSignal): Promise<ListedPrompt[]> {
    if (!this.#client.getServerCapabilities()?.prompts) return [];
    const prompts = await this.#list("prompts", { signal, timeout: PROBE_MS }).catch(() => []);
    return prompts.flatMap((prompt) => ListedPrompt.safeParse(prompt).data ?? []);
  }

  getPrompt(name: string, values: Record<string, string>, signal: AbortSignal): Promise<z.infer<typeof PromptResult>> {
    const request = { method: "prompts/get", params: { name, arguments: values } };
    return this.#client.request(request, PromptResult, this.#requestOptions(signal));
  }

  /** Rejects as any request would. The 2026 protocol has no ping. */
  probe(): Promise<unknown> {
    const method = this.#client.getProtocolEra() === "modern" ? "server/discover" : "ping";
    return this.#client.request({ method }, Page, { timeout: PROBE_MS });
  }

  listResources(kind: "resources" | "resourceTemplates", signal: AbortSignal): Promise<unknown[]> {
    return this.#list(kind, this.#requestOptions(signal));
  }

  readResource(uri: string, signal: AbortSignal): Promise<z.infer<typeof Contents>> {
    const request = { method: "resources/read", params: { uri } };
    return this.#client.request(request, Contents, this.#requestOptions(signal));
  }

  /** Cancels the call once it has been silent for too long. The SDK's own timeout would run on during a question. */
  async call(
    tool: ListedTool,
    input: Record<string, unknown>,
    report: (progress: Progress) => void,
    stopped: AbortSignal,
  ): Promise<McpResult> {
    const silence = new AbortController();
    let heardAt = performance.now();
    let timer: NodeJS.Timeout | undefined;
    const check = (): void => {
      const left = Math.max(heardAt, this.#options.askedAt()) + this.#options.idleTimeoutMs() - performance.now();
      if (left > 0) timer = setTimeout(check, left);
      else silence.abort(new Silence());
    };
    const onprogress = (progress: Progress): void => {
      heardAt = performance.now();
      report(progress);
    };
    check();
    try {
      const signal = AbortSignal.any([stopped, silence.signal]);
      return await this.#call(tool, input, { signal, timeout: NO_TIMEOUT, onprogress });
    } catch (error) {
      throw silence.signal.reason ?? error;
    } finally {
      clearTimeout(timer);
    }
  }

  async #call(
    { name, inputSchema, execution }: ListedTool,
    input: Record<string, unknown>,
    options: RequestOptions,
  ): Promise<McpResult> {
    const params = { name, arguments: input };
    if (this.#client.getProtocolEra() === "modern") {
      // In the 2026 protocol some arguments are also sent as headers. The SDK finds those in the schema.
      const toolDefinition = { name, inputSchema: inputSchema as { type: "object" } };
      return McpResult.parse(await this.#client.callTool(params, { ...options, toolDefinition }));
    }
    if (execution?.taskSupport === "required") return this.#callAsTask(params, options);
    return this.#client.request({ method: "tools/call", params }, McpResult, options);
  }

  close(): Promise<void> {
    return (this.#closed ??= (async () => {
      const ended = this.channel.endSession?.().catch(() => {});
      if (ended) await Promise.race([ended, sleep(END_SESSION_MS, 0, { ref: false })]);
      await this.channel.transport.close();
    })());
  }

  #requestOptions(signal: AbortSignal): RequestOptions {
    return { signal, timeout: this.#options.idleTimeoutMs(), resetTimeoutOnProgress: true };
  }

  /** Fetches every page of a list, and drops duplicates. Throws if the list passes a limit. */
  async #list(kind: keyof typeof LISTS, options: RequestOptions): Promise<unknown[]> {
    const items = new Map<string, unknown>();
    const cursors = new Set<unknown>();
    let [cursor, size]: [string | number | undefined, number] = [undefined, 0];
    for (let pages = 1; ; pages++) {
      const request = { method: LISTS[kind], params: cursor === undefined ? {} : { cursor } };
      const page: z.infer<typeof Page> = await this.#client.request(request, Page, options).catch((error: unknown) => {
        // An empty cursor is valid, but some servers send it to mean "no more", and then refuse it.
        if (cursor === "" && isErrorFromServer(error, this.#library)) return {};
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
      // A server that tracks the position itself may repeat a cursor, so stop only if the page had nothing new.
      if (cursor === undefined || (cursors.has(cursor) && items.size === known)) return [...items.values()];
      cursors.add(cursor);
    }
  }

  /** A stateless server announces changes on a stream. A proxy may cut it, and the SDK opens it only once. */
  async #keepListening(): Promise<void> {
    let subscription = this.#client.autoOpenedSubscription;
    if (!subscription) return;
    for (;;) {
      await subscription?.closed;
      await sleep(LISTEN_AGAIN_MS, undefined, { ref: false });
      if (this.#closed) return;
      subscription = await this.#client
        .listen({ toolsListChanged: true, promptsListChanged: true })
        .catch(() => undefined);
      if (subscription) this.#options.listChanged();
    }
  }

  async #callAsTask(params: object, options: RequestOptions): Promise<McpResult> {
    const creation = { method: "tools/call", params: { ...params, task: {} } };
    const { task } = await this.#client.request(creation, Task, options);
    try {
      return await this.#client.request({ method: "tasks/result", params: task }, McpResult, options);
    } catch (error) {
      if (isErrorFromServer(error, this.#library)) throw error;
      this.#client.request({ method: "tasks/cancel", params: task }, Page).catch(() => {});
      // The task has begun. A plain error keeps the caller from taking this for a call that is safe to send again.
      throw new Error(messageOf(error), { cause: error });
    }
  }
}

/** `handshake`: the protocol up to 2025. `stateless`: that of 2026. `sse`: the old one over the 2024 transport. */
export type ProtocolVariant = "handshake" | "stateless" | "sse";

const WRONG_TRANSPORT = [400, 404, 405];

/** The variants to try after a refused handshake. The protocol does not say how a server refuses one. */
function fallbacksAfter(refusal: unknown, library: Library): ProtocolVariant[] {
  if (refusal instanceof library.SdkHttpError)
    return WRONG_TRANSPORT.includes(refusal.status) ? ["stateless", "sse"] : [];
  return isErrorFromServer(refusal, library) ? ["stateless"] : [];
}

/**
 * Connects with the first variant that the server accepts. The handshake comes first, since an older server may crash
 * on any other request. If none works, the error of the handshake is thrown, as it is the most useful.
 */
export async function negotiate<Session>(
  { type }: TransportConfig,
  open: (variant: ProtocolVariant) => Promise<Session>,
  library: Library,
): Promise<Session> {
  if (type === "sse") return open("sse");
  try {
    return await open("handshake");
  } catch (refusal) {
    for (const variant of fallbacksAfter(refusal, library)) {
      try {
        return await open(variant);
      } catch (error) {
        if (error instanceof SignInNeeded) throw error;
      }
    }
    throw refusal;
  }
}

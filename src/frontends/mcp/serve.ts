// `code-mode mcp`: exec and wait as the tools of an MCP server.

import type { Readable, Writable } from "node:stream";
import type { CallToolResult, InputRequiredResult, Server, ServerContext, Tool } from "@modelcontextprotocol/server";
import * as z from "zod";
import { Mutex } from "../../base/mutex.ts";
import { clip } from "../../base/text.ts";
import { MAX_TIMER_MS } from "../../base/timers.ts";
import { VERSION } from "../../base/version.ts";
import type { ToolResult } from "../../cells/code-tools.ts";
import type { AppClient } from "../../protocol/app/client.ts";
import { HOST_LIMITS } from "../../protocol/host/limits.ts";
import type { AppServer } from "../../server/app-server.ts";
import { ServedCells } from "../../server/served-cells.ts";
import { splitImage } from "../../tools/files/images.ts";
import { printNotices } from "../terminal/open-thread.ts";
import { type Question, watchQuestions } from "./questions.ts";
import { RoundTrips } from "./round-trips.ts";
import type { Library } from "./server-library.ts";

const INFO = { name: "code-mode", title: "Code Mode", version: VERSION };
const QUESTION_KEY = "question";

const ClientInfo = z.object({ name: z.string(), title: z.string().optional() }).catch({ name: "an MCP client" });
/** An empty `elicitation` means forms, as it did before there was another kind. */
const TakesForms = z.object({
  elicitation: z.looseObject({}).refine((modes) => "form" in modes || !("url" in modes)),
});

export interface ServeOptions {
  input: Readable;
  output: Writable;
  cwd: string;
  handBackMs?: number;
}

function resultOf({ content, isError }: ToolResult): CallToolResult {
  return {
    content: content.map((piece) => (piece.type === "text" ? piece : { type: "image", ...splitImage(piece) })),
    isError,
  };
}

/** One client's connection. */
class McpConnection {
  readonly server: Server;
  readonly #library: Library;
  readonly #cellsFor: (title: string) => ServedCells;
  readonly #roundTrips: RoundTrips | undefined;
  readonly #prompts = new Mutex();
  #cells: ServedCells | undefined;
  #canAsk = false;

  constructor(library: Library, isModern: boolean, cellsFor: (title: string) => ServedCells) {
    this.#library = library;
    this.#cellsFor = cellsFor;
    this.#roundTrips = isModern ? new RoundTrips() : undefined;
    this.server = new library.Server(INFO, { capabilities: { tools: {} } });
    this.server.setRequestHandler("tools/list", async (_, context) => {
      const declared = (await this.#cellsOf(context)?.declare(context.mcpReq.signal)) ?? [];
      return {
        tools: declared.map(({ name, description, inputSchema }) => ({ name, description, inputSchema }) as Tool),
      };
    });
    this.server.setRequestHandler("tools/call", ({ params }, context) => this.#call(params, context));
  }

  async ask(question: Question): Promise<void> {
    if (!this.#canAsk) return question.deny();
    if (this.#roundTrips) return this.#roundTrips.add(question);
    // The request does not use the tool call's signal, since the call may return long before the person answers.
    // A person may take hours to answer.
    const options = { signal: question.withdrawn, timeout: MAX_TIMER_MS };
    await this.#prompts.run(() => this.server.elicitInput(question.form, options)).then(question.answer, question.deny);
  }

  /** Undefined for Code Mode itself, which reads other products' lists of servers and would start itself forever. */
  #cellsOf({ mcpReq: { envelope } }: ServerContext): ServedCells | undefined {
    const { CLIENT_CAPABILITIES_META_KEY, CLIENT_INFO_META_KEY } = this.#library;
    const sent: Record<string, unknown> = envelope ?? {};
    const { name, title = name } = ClientInfo.parse(sent[CLIENT_INFO_META_KEY] ?? this.server.getClientVersion());
    if (name === INFO.name) return undefined;
    this.#canAsk = TakesForms.safeParse(
      sent[CLIENT_CAPABILITIES_META_KEY] ?? this.server.getClientCapabilities(),
    ).success;
    return (this.#cells ??= this.#cellsFor(`Cells from ${clip(title, 100)}`));
  }

  async #call(
    { name, arguments: input }: { name: string; arguments?: unknown },
    context: ServerContext,
  ): Promise<CallToolResult | InputRequiredResult> {
    const { inputRequired, ProtocolError, ProtocolErrorCode } = this.#library;
    const { signal, requestState, inputResponses } = context.mcpReq;
    const refusal = (why: string): Error => new ProtocolError(ProtocolErrorCode.InvalidParams, why);
    const cells = this.#cellsOf(context);
    if (!cells || (name !== "exec" && name !== "wait")) throw refusal(`There is no tool ${name}. Use exec or wait.`);
    if (!this.#roundTrips) return resultOf(await cells.call(name, input, signal));

    const state = requestState<string>();
    const round = await (state === undefined
      ? this.#roundTrips.start((cancelled) => cells.call(name, input, cancelled), signal)
      : this.#roundTrips.resume(state, inputResponses?.[QUESTION_KEY], signal));
    if (!round) throw refusal("That question has been answered already.");
    if ("result" in round) return resultOf(round.result);
    const inputRequests = { [QUESTION_KEY]: inputRequired.elicit(round.question.form) };
    return inputRequired({ inputRequests, requestState: round.state });
  }
}

/** Resolves when the client has gone. Closing the owner then stops whatever it left running. */
export async function serveMcp(owner: AppServer, { input, output, cwd, handBackMs }: ServeOptions): Promise<void> {
  const library = await import("./server-library.ts");
  const client: AppClient = owner.connectInProcess();
  await client.request("initialize", { clientInfo: INFO });
  const cellsFor = (title: string): ServedCells =>
    new ServedCells(owner, client, { cwd, title, hasDeclarations: true, handBackMs });
  // A client keeps stderr as the server's log.
  printNotices(client);
  let connection: McpConnection | undefined;
  // An answer fails only if the thread has closed, and its question with it.
  watchQuestions(client, (question) => void connection?.ask(question).catch(() => {}));

  const closed = Promise.withResolvers<void>();
  const transport = new library.StdioServerTransport(input, output, { maxBufferSize: 2 * HOST_LIMITS.sourceBytes });
  library.serveStdio(({ era }) => (connection = new McpConnection(library, era === "modern", cellsFor)).server, {
    transport,
    onerror: (error) => owner.app.log.warn(error.message),
  });
  const { onclose } = transport;
  transport.onclose = () => {
    onclose?.();
    closed.resolve();
  };
  await closed.promise;
}

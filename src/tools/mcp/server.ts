import { stripVTControlCharacters } from "node:util";
import { abortable } from "../../cells/abortable.ts";
import { CodeModeError, messageOf } from "../../protocol/errors.ts";
import type { McpServerStatus } from "../../protocol/mcp.ts";
import { Limiter } from "../limiter.ts";
import { Connection, type ListedTool, type Wire } from "./connection.ts";
import { Credentials } from "./credentials.ts";
import { cannotStart, type Definition, statusOf } from "./definitions.ts";
import { type Fault, faultOf } from "./faults.ts";
import { SignInNeeded } from "./oauth.ts";
import type { Library, OwnerPorts } from "./ports.ts";

const MAX_OPEN_REQUESTS = 64;
const MAX_CAUSE = 4000;
const MAX_LAST_WORDS = 600;
const SIGN_IN_MS = 600_000;
const COMMAND = '"Code Mode: Show MCP Servers"';

/** What a server has said that it has. It outlasts a session, so that a crash leaves the prompt as it is. */
export interface Offering {
  tools: readonly ListedTool[];
  hasResources: boolean;
  instructions: string | undefined;
}

const loadLibrary = (): Promise<Library> => import("./mcp-library.ts");

/** One configured server, through all its sessions. A request starts it if it is not running. */
export class McpServer {
  /** Replaced by edits that leave the fingerprint as it is. */
  definition: Definition;
  offering: Offering = { tools: [], hasResources: false, instructions: undefined };
  /** The start or the new list of tools that is under way, and when it began. It never rejects. */
  arriving: { done: Promise<unknown>; since: number } | undefined;
  /** How many starts in a row have failed, and when the last did. */
  failures = { count: 0, at: 0 };
  readonly credentials: Credentials;
  readonly #ports: OwnerPorts;
  readonly #changed: () => void;
  readonly #limiter = new Limiter(MAX_OPEN_REQUESTS);
  /** Every session that is not yet closed, with the number of its open requests. */
  readonly #sessions = new Map<Connection, number>();
  #state: Pick<McpServerStatus, "state" | "detail"> = { state: "starting", detail: null };
  #current: Connection | undefined;
  #attempt: AbortController | undefined;
  #signingIn: AbortController | undefined;
  #isListStale = false;
  #isRetired = false;

  constructor(definition: Definition, ports: OwnerPorts, changed: () => void) {
    this.definition = definition;
    this.credentials = new Credentials(ports.signIn);
    this.#ports = ports;
    this.#changed = changed;
  }

  get status(): McpServerStatus {
    return statusOf(this.definition.entry, this.#state.state, this.#state.detail, this.offering.tools.length);
  }

  /** Starts it unless it runs or is starting. */
  start(): void {
    if (this.#current || this.#attempt || this.#isRetired) return;
    const attempt = (this.#attempt = new AbortController());
    this.#arrive(this.#connect(attempt.signal));
    this.#become("starting", `${this.definition.entry.name} is starting.`);
  }

  async restart(): Promise<void> {
    // A program may hold a port or a lock that its successor needs.
    await this.#endSessions();
    this.start();
  }

  /** Sends a request once. It is sent again only if the server has said that it did not take it. */
  request<Result>(send: (connection: Connection) => Promise<Result>, signal: AbortSignal): Promise<Result> {
    const attempt = async (mayRepeat: boolean): Promise<Result> => {
      const connection = await this.#connected(signal);
      this.#count(connection, 1);
      try {
        return await send(connection);
      } catch (error) {
        signal.throwIfAborted();
        const fault = await this.#faultOf(error, connection.wire);
        if (fault.kind !== "answered" && fault.kind !== "lost") this.#lose(connection, fault, error);
        if (fault.kind !== "expired" || !mayRepeat) throw this.#errorOf(fault);
      } finally {
        this.#count(connection, -1);
      }
      return attempt(false);
    };
    return this.#limiter.run(() => attempt(true), signal);
  }

  async signIn(): Promise<void> {
    const { signIn } = this.#ports;
    if (!signIn) throw new CodeModeError("denied", this.#signInDetail(undefined));
    this.#signingIn?.abort(new CodeModeError("cancelled", "Another sign-in took its place."));
    const signal = AbortSignal.any([(this.#signingIn = new AbortController()).signal, AbortSignal.timeout(SIGN_IN_MS)]);
    try {
      await this.credentials.askInputs(this.definition);
      this.start();
      await this.arriving?.done;
      const { oauth } = this.credentials;
      if (this.#state.state !== "needsSignIn" || !oauth) return;
      await oauth.signIn((...urls) => signIn.openBrowser(...urls), signal);
    } catch (error) {
      const code = error instanceof CodeModeError ? error.code : "tool_failed";
      const cause = this.credentials.mask.apply(messageOf(error)).slice(0, MAX_CAUSE);
      throw new CodeModeError(code, `You are not signed in to ${this.definition.entry.name}. ${cause}`);
    }
    this.start();
    await this.arriving?.done;
  }

  async signOut(): Promise<void> {
    await this.credentials.forget(this.definition);
    await this.restart();
  }

  /** Its entry has changed or gone. Calls that are open may finish. */
  retire(): void {
    this.#isRetired = true;
    this.#signingIn?.abort(new CodeModeError("cancelled", "The server was stopped."));
    this.#letGo();
  }

  get isGone(): boolean {
    return this.#isRetired && this.#sessions.size === 0;
  }

  close(): Promise<void> {
    this.retire();
    return this.#endSessions();
  }

  #letGo(): void {
    this.#attempt?.abort();
    this.#attempt = this.#current = undefined;
    for (const connection of this.#sessions.keys()) this.#count(connection, 0);
  }

  async #endSessions(): Promise<void> {
    this.#letGo();
    await Promise.all([...this.#sessions.keys()].map((connection) => this.#end(connection)));
  }

  async #end(connection: Connection): Promise<void> {
    await connection.close();
    this.#sessions.delete(connection);
  }

  /** A session that is no longer the current one ends with its last request. */
  #count(connection: Connection, change: number): void {
    const open = (this.#sessions.get(connection) ?? 0) + change;
    this.#sessions.set(connection, open);
    if (open <= 0 && connection !== this.#current) void this.#end(connection);
  }

  async #connected(signal: AbortSignal): Promise<Connection> {
    this.start();
    while (this.#attempt && this.arriving) await abortable(this.arriving.done, signal);
    if (this.#current) return this.#current;
    const changed = `The entry of ${this.definition.entry.name} has changed or gone. Call it from a new cell.`;
    throw new CodeModeError("tool_failed", `Not run. ${this.#isRetired ? changed : this.#state.detail}`);
  }

  #arrive(work: Promise<void>): void {
    const arriving = {
      since: performance.now(),
      done: work.finally(() => this.arriving === arriving && (this.arriving = undefined)),
    };
    this.arriving = arriving;
  }

  async #connect(stopped: AbortSignal): Promise<void> {
    const { entry } = this.definition;
    const deadline = AbortSignal.timeout(Math.ceil(entry.startupTimeoutSeconds * 1000));
    const signal = AbortSignal.any([stopped, deadline]);
    let connection: Connection | undefined;
    const open = async (modern: boolean): Promise<Connection> => {
      const library = await loadLibrary();
      const wire = await this.credentials.wireFor(this.definition, library);
      signal.throwIfAborted();
      const opened: Connection = new Connection(wire, library, modern, {
        toolsChanged: () => this.#relist(opened),
        closed: () =>
          this.#lose(opened, { kind: "lost", cause: this.#explain(wire.ending() ?? "its connection broke", wire) }),
      });
      this.#sessions.set((connection = opened), 0);
      await opened.open(signal);
      return opened;
    };
    try {
      const opened = await open(false).catch(async (error: unknown) => {
        if (!connection || !/protocol version/i.test(messageOf(error))) throw error;
        await this.#end(connection);
        return open(true);
      });
      await this.#list(opened, signal);
      signal.throwIfAborted();
      [this.#current, this.#attempt, this.failures] = [opened, undefined, { count: 0, at: 0 }];
      this.#become("ready", null);
      if (this.#isListStale) this.#relist(opened);
    } catch (error) {
      const late = `It did not answer within ${entry.startupTimeoutSeconds} s. If it needs longer, set "startupTimeoutSeconds".`;
      const fault = await this.#faultOf(
        deadline.aborted ? new CodeModeError("tool_failed", late) : error,
        connection?.wire,
        true,
      );
      if (connection) void this.#end(connection);
      if (stopped.aborted) return;
      [this.#attempt, this.failures] = [undefined, { count: this.failures.count + 1, at: performance.now() }];
      if (fault.kind === "signIn") this.#become("needsSignIn", this.#signInDetail(error));
      else this.#become("failed", cannotStart(entry, fault.cause));
    }
  }

  async #list(connection: Connection, signal: AbortSignal): Promise<void> {
    this.#isListStale = false;
    const { hasResources, instructions } = connection;
    const offering = { tools: await connection.listTools(signal), hasResources, instructions };
    if (JSON.stringify(offering) !== JSON.stringify(this.offering)) this.offering = offering;
  }

  /** However many changes are announced, one list is fetched at a time. */
  #relist(connection: Connection): void {
    const isFetching = this.#isFetching;
    this.#isListStale = true;
    if (connection !== this.#current || isFetching === connection) return;
    this.#isFetching = connection;
    const fetchUntilFresh = async (): Promise<void> => {
      const { name, startupTimeoutSeconds } = this.definition.entry;
      try {
        while (this.#isListStale && connection === this.#current)
          await this.#list(connection, AbortSignal.timeout(Math.ceil(startupTimeoutSeconds * 1000)));
      } catch (error) {
        const { cause } = await this.#faultOf(error, connection.wire);
        this.#ports.log.warn(`The MCP server ${name} keeps its old list of tools. ${cause}`);
      }
      if (this.#isFetching === connection) this.#isFetching = undefined;
      this.#changed();
    };
    this.#arrive(fetchUntilFresh());
  }
  #isFetching: Connection | undefined;

  #lose(connection: Connection, { kind, cause }: Fault, error?: unknown): void {
    if (connection !== this.#current) return;
    this.#letGo();
    const { name } = this.definition.entry;
    if (kind === "signIn") this.#become("needsSignIn", this.#signInDetail(error));
    else if (kind !== "expired")
      this.#become("failed", `The MCP server ${name} has stopped, and is started again when it is next used. ${cause}`);
  }

  async #faultOf(error: unknown, wire: Wire | undefined, isStart = false): Promise<Fault> {
    const library = await loadLibrary();
    if (error instanceof library.InsufficientScopeError)
      this.credentials.oauth?.challenged({ ...error, scope: error.requiredScope });
    const { kind, cause } = faultOf(error, wire, library);
    return { kind, cause: this.#explain(cause, kind === "lost" || isStart ? wire : undefined) };
  }

  /** Masks before it cuts, since half a secret would go unrecognised. */
  #explain(cause: string, wire: Wire | undefined): string {
    const { mask } = this.credentials;
    const lastWords = mask
      .apply(stripVTControlCharacters(wire?.lastWords() ?? ""))
      .trim()
      .slice(-MAX_LAST_WORDS);
    return `${mask.apply(cause).slice(0, MAX_CAUSE)}${lastWords && ` Its last output: ${lastWords}`}`;
  }

  #errorOf({ kind, cause }: Fault): CodeModeError {
    const { name } = this.definition.entry;
    if (kind === "answered")
      return new CodeModeError("tool_failed", `The MCP server ${name} failed the call. ${cause}`);
    if (kind !== "lost") return new CodeModeError("tool_failed", `Not run. ${this.#state.detail ?? cause}`);
    const unknown = "The outcome is unknown, and the call was not repeated: check its effect before you call again.";
    return new CodeModeError("outcome_unknown", `The MCP server ${name} gave no answer. ${unknown} ${cause}`);
  }

  #signInDetail(error: unknown): string {
    const { name, source } = this.definition.entry;
    const input = error instanceof SignInNeeded && error.message;
    const need = `The MCP server ${name} needs ${input ? `a value for the input ${input}` : "you to sign in"}.`;
    if (this.#ports.signIn) return `${need} Run ${COMMAND}.`;
    const instead = input
      ? "use ${env:NAME} in its place"
      : 'give it "headers": {"Authorization": "Bearer ${env:NAME}"}';
    return `${need} Only the editor can keep that. For a terminal, ${instead} in ${source}.`;
  }

  #become(state: McpServerStatus["state"], detail: string | null): void {
    this.#state = { state, detail };
    this.#ports.log[state === "failed" ? "warn" : "info"](
      detail ?? `The MCP server ${this.definition.entry.name} is ready.`,
    );
    this.#changed();
  }
}

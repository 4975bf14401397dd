import { abortable } from "../base/abortable.ts";
import { CodeModeError, failureOf, messageOf } from "../base/errors.ts";
import { Limiter } from "../base/limiter.ts";
import type { McpServerStatus } from "../protocol/app/mcp.ts";
import type { CodeWatch } from "./code-watch.ts";
import { McpConnection, type Wire } from "./connection.ts";
import { Credentials } from "./credentials.ts";
import { cannotStart, type Definition, statusOf } from "./definitions.ts";
import { type Dialect, inAnyDialect } from "./dialects.ts";
import { callError, explain, type Fault, faultOf, sentence, signInDetail } from "./faults.ts";
import { Lister, type Offering } from "./offering.ts";
import type { Library, OwnerPorts } from "./ports.ts";
import { Sessions } from "./sessions.ts";

const MAX_OPEN_REQUESTS = 64;
/** The calls that queued behind a failed start share its failure, and do not each try again. */
const FAILURE_STANDS_MS = 1000;
const NO_FAILURES = { count: 0, at: -Infinity };
const SIGN_IN_MS = 600_000;

const loadLibrary = (): Promise<Library> => import("./mcp-library.ts");

/** One configured server, through all its sessions. A request starts it if it is not running. */
export class McpServer {
  /** Replaced by edits that leave the fingerprint as it is. */
  definition: Definition;
  /** The start or the new list of tools that is under way, and when it began. It never rejects. */
  arriving: { done: Promise<void>; since: number } | undefined;
  /** How many starts in a row have failed, and when the last did. */
  failures = NO_FAILURES;
  readonly credentials: Credentials;
  readonly code: CodeWatch;
  readonly #ports: OwnerPorts;
  readonly #changed: () => void;
  readonly #limiter = new Limiter(MAX_OPEN_REQUESTS);
  readonly #sessions = new Sessions();
  readonly #lister = new Lister({
    isCurrent: (connection) => connection === this.#sessions.current,
    inBackground: (connection, fetch) => this.#arrive(this.#listAgain(connection, fetch)),
  });
  #state: Pick<McpServerStatus, "state" | "detail"> = { state: "starting", detail: null };
  #starting: AbortController | undefined;
  #signingIn: AbortController | undefined;
  #isRetired = false;

  constructor(definition: Definition, code: CodeWatch, ports: OwnerPorts, changed: () => void) {
    this.definition = definition;
    this.code = code;
    this.credentials = new Credentials(ports.signIn);
    this.#ports = ports;
    this.#changed = changed;
  }

  get offering(): Offering {
    return this.#lister.offering;
  }

  get status(): McpServerStatus {
    return statusOf(this.definition.entry, this.#state.state, this.#state.detail, this.offering.tools.length);
  }

  get isGone(): boolean {
    return this.#isRetired && this.#sessions.isEmpty;
  }

  /** Starts it unless it runs or is starting. */
  start(): void {
    if (this.#sessions.current || this.#starting || this.#isRetired) return;
    this.#starting = new AbortController();
    this.code.searchAgain();
    this.#arrive(this.#connect(this.#starting.signal));
    this.#become("starting", `The MCP server ${this.#name} is starting.`);
  }

  /** Stops it, or keeps it from starting, for as long as its code is not what the person has vouched for. */
  async checkCode(): Promise<void> {
    try {
      const objection = await this.code.objection();
      if (!objection && this.#state.state === "unconfirmed") this.start();
      if (!objection || objection === this.#state.detail) return;
      this.#letGo();
      this.failures = NO_FAILURES;
      this.#become("unconfirmed", objection);
    } catch (error) {
      const detail = cannotStart(this.definition.entry, messageOf(error));
      if (detail === this.#state.detail) return;
      this.#giveUp();
      this.#become("failed", detail);
    }
  }

  async restart(): Promise<void> {
    this.#letGo();
    // A program may hold a port or a lock that its successor needs.
    await this.#sessions.endAll();
    this.start();
  }

  /** Sends a request once. It is sent again only if it is certain that the server did not take it. */
  request<Result>(send: (connection: McpConnection) => Promise<Result>, signal: AbortSignal): Promise<Result> {
    const attempt = async (mayRepeat: boolean): Promise<Result> => {
      const connection = await this.#connected(signal);
      this.#lister.expectChange();
      try {
        return await this.#sessions.use(connection, () => connection.inSession(() => send(connection)));
      } catch (error) {
        signal.throwIfAborted();
        if (error instanceof CodeModeError && error.code === "denied") throw error;
        const fault = await this.#faultOf(error, connection.wire);
        this.#suffer(connection, fault);
        if (fault.kind === "expired" && mayRepeat) return attempt(false);
        throw callError(this.#name, fault, this.#state.detail);
      }
    };
    return this.#limiter.run(() => attempt(true), signal);
  }

  /** Resolves when the server has been tried with what the person gave. */
  async signIn(): Promise<void> {
    const { signIn } = this.#ports;
    if (!signIn) throw new CodeModeError("denied", signInDetail(this.definition.entry, undefined, false));
    const tryAgain = async (): Promise<void> => {
      this.#letGo();
      this.start();
      await this.arriving?.done;
    };
    this.#signingIn?.abort(new CodeModeError("cancelled", "Another sign-in took its place."));
    this.#signingIn = new AbortController();
    const signal = AbortSignal.any([this.#signingIn.signal, AbortSignal.timeout(SIGN_IN_MS)]);
    try {
      if ((await this.credentials.askInputs(this.definition)) || !this.#sessions.current) await tryAgain();
      if (this.#state.state !== "needsSignIn") return;
      await this.credentials.oauth?.signIn(signIn, signal);
      await tryAgain();
    } catch (error) {
      const { code, message } = failureOf(error, "tool_failed");
      const cause = explain(message, this.credentials.mask);
      throw new CodeModeError(code, `You are not signed in to ${this.#name}. ${cause}`);
    }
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

  close(): Promise<void> {
    this.retire();
    return this.#sessions.endAll();
  }

  get #name(): string {
    return this.definition.entry.name;
  }

  #deadline(): AbortSignal {
    return AbortSignal.timeout(Math.ceil(this.definition.entry.startupTimeoutSeconds * 1000));
  }

  #letGo(): void {
    this.#starting?.abort();
    this.#starting = undefined;
    this.#sessions.letGo();
  }

  async #connected(signal: AbortSignal): Promise<McpConnection> {
    if (this.#sessions.current) await this.checkCode();
    if (performance.now() - this.failures.at > FAILURE_STANDS_MS) this.start();
    while (this.#starting && this.arriving) await abortable(this.arriving.done, signal);
    if (this.#sessions.current) return this.#sessions.current;
    const changed = `The entry of ${this.#name} has changed or gone. Call it from a new cell.`;
    throw new CodeModeError("tool_failed", `Not run. ${this.#isRetired ? changed : this.#state.detail}`);
  }

  #arrive(work: Promise<void>): void {
    const done = work.finally(() => {
      if (this.arriving?.done === done) this.arriving = undefined;
    });
    this.arriving = { done, since: performance.now() };
  }

  async #newConnection(dialect: Dialect, signal: AbortSignal): Promise<McpConnection> {
    const library = await loadLibrary();
    const wire = await abortable(this.credentials.wireFor(this.definition, dialect, library), signal);
    signal.throwIfAborted();
    const connection: McpConnection = new McpConnection(wire, {
      library,
      dialect,
      silenceMs: () => this.definition.entry.callTimeoutSeconds * 1000,
      toolsChanged: () => this.#lister.announced(connection),
      closed: () => {
        const cause = explain(sentence(wire.ending() ?? "its connection broke"), this.credentials.mask, wire);
        this.#suffer(connection, { kind: "unreached", cause });
      },
    });
    this.#sessions.add(connection);
    return connection;
  }

  async #connect(stopped: AbortSignal): Promise<void> {
    await this.checkCode();
    if (stopped.aborted) return;
    const { entry } = this.definition;
    const deadline = this.#deadline();
    const signal = AbortSignal.any([stopped, deadline]);
    let latest: McpConnection | undefined;
    const open = async (dialect: Dialect): Promise<McpConnection> => {
      if (latest) await this.#sessions.end(latest);
      latest = await this.#newConnection(dialect, signal);
      await latest.open(signal);
      return latest;
    };
    try {
      const connection = await inAnyDialect(entry.launch, open, await loadLibrary());
      await this.#lister.fetch(connection, signal);
      await this.code.started();
      signal.throwIfAborted();
      [this.#sessions.current, this.#starting, this.failures] = [connection, undefined, NO_FAILURES];
      this.#become("ready", null);
      this.#lister.catchUp(connection);
    } catch (error) {
      const late = `It did not answer within ${entry.startupTimeoutSeconds} s. If it needs longer, set "startupTimeoutSeconds".`;
      const { kind, cause } = await this.#faultOf(deadline.aborted ? new Error(late) : error, latest?.wire);
      if (latest) void this.#sessions.end(latest);
      if (stopped.aborted) return;
      this.#giveUp();
      if (kind === "signIn" || kind === "scope") this.#needSignIn(error);
      else this.#become("failed", cannotStart(entry, cause));
    }
  }

  #giveUp(): void {
    this.#letGo();
    this.failures = { count: this.failures.count + 1, at: performance.now() };
  }

  async #listAgain(connection: McpConnection, fetch: (signal: AbortSignal) => Promise<void>): Promise<void> {
    try {
      await fetch(this.#deadline());
    } catch (error) {
      const { cause } = await this.#faultOf(error, connection.wire);
      this.#ports.log.warn(`The MCP server ${this.#name} keeps its old list of tools. ${cause}`);
    }
    this.#changed();
  }

  async #faultOf(error: unknown, wire: Wire | undefined): Promise<Fault> {
    const library = await loadLibrary();
    const { oauth, mask } = this.credentials;
    const { kind, cause } = faultOf(error, wire, library);
    if (error instanceof library.InsufficientScopeError) {
      if (!oauth) return { kind: "answered", cause: `${explain(cause, mask)} Check the rights of its token.` };
      oauth.challenged({ resourceMetadataUrl: error.resourceMetadataUrl, scope: error.requiredScope });
    }
    return { kind, cause: explain(cause, mask, kind === "lost" ? wire : undefined) };
  }

  /** What a fault does to the session, and so to the status. One broken request leaves the others alone. */
  #suffer(connection: McpConnection, { kind, cause }: Fault): void {
    if (connection !== this.#sessions.current || kind === "answered" || kind === "lost") return;
    if (kind !== "scope") this.#letGo();
    if (kind === "signIn" || kind === "scope") this.#needSignIn();
    if (kind === "unreached")
      this.#become(
        "failed",
        `The MCP server ${this.#name} has stopped, and is tried again when it is next used. ${cause}`,
      );
  }

  #needSignIn(error?: unknown): void {
    this.#become("needsSignIn", signInDetail(this.definition.entry, error, this.#ports.signIn !== undefined));
  }

  #become(state: McpServerStatus["state"], detail: string | null): void {
    this.#state = { state, detail };
    this.#ports.log[state === "failed" ? "warn" : "info"](detail ?? `The MCP server ${this.#name} is ready.`);
    this.#changed();
  }
}

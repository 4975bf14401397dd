import { abortable } from "../base/abortable.ts";
import { CodeModeError, failureOf } from "../base/errors.ts";
import { Limiter } from "../base/limiter.ts";
import type { McpServerStatus } from "../protocol/app/mcp.ts";
import type { Settings } from "../protocol/app/settings.ts";
import type { OutsideEffects } from "../tools/planned-call.ts";
import { Callers } from "./callers.ts";
import { Confinement, type ConfinementNeeds } from "./confinement.ts";
import { McpConnection, negotiate, type ProtocolVariant, type ServerChannel } from "./connection.ts";
import { Connections } from "./connections.ts";
import { Credentials } from "./credentials.ts";
import { cannotStart, type Definition, statusOf } from "./definitions.ts";
import { elicitThrough } from "./elicitation.ts";
import { callError, explain, type Fault, faultOf, NoSandbox, REMEDY, sentence, signInDetail } from "./faults.ts";
import { ListingCache, type ServerListing } from "./listing.ts";
import type { Library } from "./mcp-library.ts";
import { isOffered } from "./permissions.ts";
import type { PromptResult } from "./prompts.ts";
import { grantText } from "./review.ts";
import type { SignInProvider } from "./sign-in.ts";

const MAX_OPEN_REQUESTS = 64;
/** For this long after a failed start, calls share its failure and do not each start the server again. */
const RETRY_AFTER_MS = 1000;
const NO_FAILURES = { count: 0, at: -Infinity };
const SIGN_IN_MS = 600_000;

const loadLibrary = (): Promise<Library> => import("./mcp-library.ts");

export interface ServerNeeds extends ConfinementNeeds {
  signIn: SignInProvider | undefined;
  /** Called when the status or the tools have changed. */
  changed: () => void;
}

/** One configured server, across restarts and reconnects. A request starts it if it is not running. */
export class McpServer {
  /** Replaced when the entry is edited in a way that keeps its fingerprint. */
  definition: Definition;
  /** The start or the refetch of the tool list that is under way, and when it began. `done` never rejects. */
  loading: { done: Promise<void>; since: number } | undefined;
  /** How many starts in a row have failed, and when the last did. */
  failures = NO_FAILURES;
  readonly credentials: Credentials;
  readonly confinement: Confinement;
  readonly #needs: ServerNeeds;
  readonly #callers = new Callers();
  readonly #twins = new Map<Settings["sandbox"], McpServer>();
  readonly #limiter = new Limiter(MAX_OPEN_REQUESTS);
  readonly #connections = new Connections();
  readonly #listingCache = new ListingCache(
    (connection) => connection === this.#connections.current,
    (connection, fetch) => this.#trackLoading(this.#listAgain(connection, fetch)),
  );
  #state: Pick<McpServerStatus, "state" | "detail"> = { state: "starting", detail: null };
  #starting: AbortController | undefined;
  #signingIn: AbortController | undefined;
  #checking: Promise<void> | undefined;
  #isRetired = false;

  constructor(definition: Definition, mode: Settings["sandbox"], needs: ServerNeeds) {
    this.definition = definition;
    this.confinement = new Confinement(definition, mode, this.#callers, needs);
    this.credentials = new Credentials(needs.signIn);
    this.#needs = needs;
  }

  get listing(): ServerListing {
    return this.#listingCache.listing;
  }

  get status(): McpServerStatus {
    const { entry } = this.definition;
    const { tools, prompts } = this.listing;
    return {
      ...statusOf(entry, this.#state.state, this.#state.detail),
      sandbox: this.confinement.placement,
      toolCount: tools.filter(({ name }) => isOffered(entry, name)).length,
      promptCount: prompts.length,
    };
  }

  get isGone(): boolean {
    return this.#isRetired && this.#connections.isEmpty && this.#twins.values().every((twin) => twin.isGone);
  }

  /** Starts it unless it runs or is starting. */
  start(): void {
    if (this.#connections.current || this.#starting || this.#isRetired) return;
    this.#starting = new AbortController();
    this.#trackLoading(this.#connect(this.#starting.signal));
    this.#setState("starting", `The MCP server ${this.#name} is starting.`);
  }

  /**
   * The server for a thread with this sandbox mode. A confined one has a process for each, so that a thread in plan
   * mode cannot write through it.
   */
  inMode(mode: Settings["sandbox"]): McpServer {
    if (!this.confinement.followsThread || mode === this.confinement.mode || this.#isRetired) return this;
    const twin = this.#twins.get(mode) ?? new McpServer(this.definition, mode, { ...this.#needs, changed() {} });
    this.#twins.set(mode, twin);
    twin.definition = this.definition;
    return twin;
  }

  /** Finds out whether an HTTP server still answers, since nothing else would say that it has gone. Never rejects. */
  checkAlive(): Promise<void> {
    const connection = this.#connections.current;
    if (!connection || this.definition.entry.transport.type === "stdio") return Promise.resolve();
    const check = async (): Promise<void> => {
      const error: unknown = await connection.probe().then(
        () => undefined,
        (failure: unknown) => failure,
      );
      if (error === undefined) return;
      const { kind, cause, isSilence } = await this.#faultOf(error, connection.channel);
      // A server may be too busy with a call to answer anything else.
      if (isSilence && !this.#connections.isIdle) return;
      if (kind !== "lost") return this.#applyFault(connection, { kind, cause });
      this.#applyFault(connection, { kind: "unreached", cause: isSilence ? "It no longer answers." : cause });
    };
    return (this.#checking ??= check().finally(() => (this.#checking = undefined)));
  }

  async restart(): Promise<void> {
    this.#disconnect();
    // A program may hold a port or a lock that its successor needs.
    const twins = [...this.#twins.values()];
    this.#twins.clear();
    await Promise.all([this.#connections.endAll(), ...twins.map((twin) => twin.close())]);
    this.start();
  }

  /** Sends a request once. It is sent again only if it is certain that the server did not take it. */
  request<Result>(
    send: (connection: McpConnection) => Promise<Result>,
    effects: OutsideEffects | undefined,
    signal: AbortSignal,
  ): Promise<Result> {
    const attempt = async (mayRepeat: boolean): Promise<Result> => {
      const connection = await this.#connected(signal);
      this.#listingCache.expectChange();
      try {
        return await this.#connections.use(connection, () => connection.inSession(() => send(connection)));
      } catch (error) {
        signal.throwIfAborted();
        if (error instanceof CodeModeError && error.code === "denied") throw error;
        const fault = await this.#faultOf(error, connection.channel);
        this.#applyFault(connection, fault);
        if (fault.kind === "lost") void this.checkAlive();
        if (fault.kind === "expired" && mayRepeat) return attempt(false);
        throw callError(this.#name, fault, this.#state.detail);
      }
    };
    return this.#limiter.run(() => this.#callers.during(effects, () => attempt(true)), signal);
  }

  /** A message waits for this, with all later ones behind it and no turn to stop, so it gets no longer than a start. */
  async getPrompt(name: string, values: Record<string, string>, signal: AbortSignal): Promise<PromptResult> {
    const deadline = this.#deadline();
    const bounded = AbortSignal.any([signal, deadline]);
    try {
      return await this.request((connection) => connection.getPrompt(name, values, bounded), undefined, bounded);
    } catch (error) {
      if (!deadline.aborted) throw error;
      throw new CodeModeError("tool_failed", `The MCP server ${this.#name} gave no prompt. ${this.#tooLate}`);
    }
  }

  /** Asks for missing inputs, and runs OAuth if needed. Resolves after the next start, however that ends. */
  async signIn(): Promise<void> {
    const { signIn } = this.#needs;
    if (!signIn) throw new CodeModeError("denied", "This program has nowhere to keep a sign-in.");
    const tryAgain = async (): Promise<void> => {
      this.#disconnect();
      this.start();
      await this.loading?.done;
    };
    this.#signingIn?.abort(new CodeModeError("cancelled", "Another sign-in took its place."));
    this.#signingIn = new AbortController();
    const signal = AbortSignal.any([this.#signingIn.signal, AbortSignal.timeout(SIGN_IN_MS)]);
    try {
      if ((await this.credentials.askInputs(this.definition)) || !this.#connections.current) await tryAgain();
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

  /** Called when its entry has changed or gone. It takes no new calls, and open ones may finish. */
  retire(): void {
    this.#isRetired = true;
    this.#signingIn?.abort(new CodeModeError("cancelled", "The server was stopped."));
    for (const twin of this.#twins.values()) twin.retire();
    this.#disconnect();
  }

  async close(): Promise<void> {
    this.retire();
    await Promise.all([this.#connections.endAll(), ...this.#twins.values().map((twin) => twin.close())]);
  }

  get #name(): string {
    return this.definition.entry.name;
  }

  get #tooLate(): string {
    const seconds = this.definition.entry.startupTimeoutSeconds;
    return `It did not answer within ${seconds} s. If it needs longer, set "startupTimeoutSeconds".`;
  }

  #deadline(): AbortSignal {
    return AbortSignal.timeout(Math.ceil(this.definition.entry.startupTimeoutSeconds * 1000));
  }

  #disconnect(): void {
    this.#starting?.abort();
    this.#starting = undefined;
    this.#connections.retireCurrent();
  }

  async #connected(signal: AbortSignal): Promise<McpConnection> {
    if (performance.now() - this.failures.at > RETRY_AFTER_MS) this.start();
    while (this.#starting && this.loading) await abortable(this.loading.done, signal);
    if (this.#connections.current) return this.#connections.current;
    const changed = `The entry of ${this.#name} has changed or gone. Call it from a new cell.`;
    throw new CodeModeError("tool_failed", `Not run. ${this.#isRetired ? changed : this.#state.detail}`);
  }

  #trackLoading(work: Promise<void>): void {
    const done = work.finally(() => {
      if (this.loading?.done === done) this.loading = undefined;
    });
    this.loading = { done, since: performance.now() };
  }

  async #newConnection(variant: ProtocolVariant, signal: AbortSignal): Promise<McpConnection> {
    const library = await loadLibrary();
    const channel = await abortable(
      this.credentials.channelFor(this.definition, this.confinement, variant, library),
      signal,
    );
    signal.throwIfAborted();
    const connection: McpConnection = new McpConnection(channel, library, {
      variant,
      idleTimeoutMs: () => this.definition.entry.callTimeoutSeconds * 1000,
      askedAt: () => this.#callers.askedAt,
      elicit: (params, withdrawn) => elicitThrough(this.#callers, this.#name, params, withdrawn),
      listChanged: () => this.#listingCache.markStale(connection),
      troubled: () => void this.checkAlive(),
      closed: () => {
        const cause = explain(sentence(channel.exitReason() ?? "its connection broke"), this.credentials.mask, channel);
        this.#applyFault(connection, { kind: "unreached", cause });
      },
    });
    this.#connections.add(connection);
    return connection;
  }

  async #connect(stopped: AbortSignal): Promise<void> {
    const { entry } = this.definition;
    const deadline = this.#deadline();
    const signal = AbortSignal.any([stopped, deadline]);
    let latest: McpConnection | undefined;
    const open = async (variant: ProtocolVariant): Promise<McpConnection> => {
      if (latest) await this.#connections.end(latest);
      latest = await this.#newConnection(variant, signal);
      await latest.open(signal);
      return latest;
    };
    try {
      const connection = await negotiate(entry.transport, open, await loadLibrary());
      await this.#listingCache.fetch(connection, signal);
      signal.throwIfAborted();
      this.confinement.started(true);
      this.#connections.current = connection;
      this.#starting = undefined;
      this.failures = NO_FAILURES;
      this.#setState("ready", null);
      this.#listingCache.refreshIfStale(connection);
    } catch (error) {
      const { kind, cause } = await this.#faultOf(deadline.aborted ? new Error(this.#tooLate) : error, latest?.channel);
      if (latest) void this.#connections.end(latest);
      if (stopped.aborted) return;
      this.#disconnect();
      this.confinement.started(false);
      this.failures = { count: this.failures.count + 1, at: performance.now() };
      if (kind === "signIn" || kind === "scope") this.#needSignIn(error);
      else this.#reportFailedStart(error, cause);
    }
  }

  #reportFailedStart(error: unknown, cause: string): void {
    const { why, placement, lacking } = this.confinement;
    const report = (state: "unconfirmed" | "failed", text: string): void =>
      this.#setState(state, cannotStart(this.definition.entry, text));
    if (error instanceof NoSandbox)
      return report(
        "unconfirmed",
        `It needs a sandbox, because ${why}, and none can run here. To let it out: ${REMEDY}`,
      );
    if (placement !== "inside" || error instanceof CodeModeError) return report("failed", cause);
    if (lacking.length > 0)
      return report(
        "unconfirmed",
        `In the sandbox it needs a grant for ${lacking.map(grantText).join(", ")}. ${REMEDY}`,
      );
    report(
      "failed",
      `${cause}\nIt ran in the sandbox, because ${why}. If that is the cause, you can let it out. ${REMEDY}`,
    );
  }

  async #listAgain(connection: McpConnection, fetch: (signal: AbortSignal) => Promise<void>): Promise<void> {
    try {
      await fetch(this.#deadline());
    } catch (error) {
      const { cause } = await this.#faultOf(error, connection.channel);
      this.#needs.log.warn(`The MCP server ${this.#name} keeps its old list of tools. ${cause}`);
    }
    this.#needs.changed();
  }

  async #faultOf(error: unknown, channel: ServerChannel | undefined): Promise<Fault> {
    const library = await loadLibrary();
    const { oauth, mask } = this.credentials;
    const { kind, cause, isSilence } = faultOf(error, channel, library);
    if (error instanceof library.InsufficientScopeError) {
      if (!oauth) return { kind: "answered", cause: `${explain(cause, mask)} Check the rights of its token.` };
      oauth.challenged({ resourceMetadataUrl: error.resourceMetadataUrl, scope: error.requiredScope });
    }
    return {
      kind,
      isSilence,
      cause: explain(cause, mask, kind === "lost" || kind === "expired" ? channel : undefined),
    };
  }

  /** Updates the connection and the status after a fault. A fault of one request leaves the others alone. */
  #applyFault(connection: McpConnection, { kind, cause }: Fault): void {
    if (connection !== this.#connections.current || kind === "answered" || kind === "lost") return;
    if (kind !== "scope") this.#disconnect();
    if (kind === "signIn" || kind === "scope") this.#needSignIn();
    const stopped = "has stopped, and is tried again when it is next used.";
    if (kind === "unreached") this.#setState("failed", `The MCP server ${this.#name} ${stopped} ${cause}`);
  }

  #needSignIn(error?: unknown): void {
    this.#setState("needsSignIn", signInDetail(this.#name, error));
  }

  #setState(state: McpServerStatus["state"], detail: string | null): void {
    this.#state = { state, detail };
    this.#needs.log[state === "failed" ? "warn" : "info"](detail ?? `The MCP server ${this.#name} is ready.`);
    this.#needs.changed();
  }
}

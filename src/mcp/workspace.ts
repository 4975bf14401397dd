import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { abortable } from "../base/abortable.ts";
import { CodeModeError, invalid } from "../base/errors.ts";
import { digest } from "../os/digest.ts";
import type { ToolPermission } from "../policy/policy.ts";
import type { McpAnswer, McpReview, McpServerStatus } from "../protocol/app/mcp.ts";
import type { Settings } from "../protocol/app/settings.ts";
import type { UserContent } from "../protocol/content.ts";
import type { Tool } from "../tools/tool.ts";
import { needsConfirming } from "./answers.ts";
import { Callers } from "./callers.ts";
import { ConfigFile, userConfigFile, workspaceConfigFiles, writeAlwaysAllow } from "./config-file.ts";
import type { Entry, EntryOrigin, InvalidEntry } from "./config.ts";
import { Confinement } from "./confinement.ts";
import { defineAll, type Definition, statusOf } from "./definitions.ts";
import { REMEDY } from "./faults.ts";
import { serverNamer } from "./names.ts";
import { permissionOf } from "./permissions.ts";
import { describePrompt, type McpPrompt, promptArguments, promptContent } from "./prompts.ts";
import { resourceTools } from "./resources.ts";
import { reviewOf, type SandboxFacts } from "./review.ts";
import { McpServer, type ServerNeeds } from "./server.ts";
import { waitForServers } from "./startup-wait.ts";
import { serverTools } from "./tools.ts";

/** A call reads the configuration files again at most this often, since a cell may make thousands of calls. */
const REREAD_EVERY_MS = 100;
/** How long a list waits to hear that HTTP servers still answer. One that fails later is announced. */
const CHECK_MS = 200;

interface WorkspaceNeeds extends Omit<ServerNeeds, "changed"> {
  home: string;
  isTrusted: () => boolean;
  mode: () => Settings["sandbox"];
  changed: (servers: McpServerStatus[]) => void;
  /** The entries of `--mcp-config`. */
  given: readonly (Entry | InvalidEntry)[];
  otherFiles: readonly EntryOrigin[];
}

const noSuchServer = (name: string): CodeModeError =>
  new CodeModeError("not_found", `There is no MCP server named ${name}.`);

const mayStart = ({ entry, confirmation }: Definition): boolean =>
  !needsConfirming(entry) || confirmation?.declined === false;

const isDefinition = (each: Definition | McpServerStatus): each is Definition => "entry" in each;

/** The servers of one workspace, kept in step with the files that configure them. */
export class WorkspaceServers {
  /** Whether the configuration files in the folders count, once the workspace is trusted. */
  readonly usesFolderConfig: boolean;
  readonly #folders: Definition["folders"];
  readonly #needs: WorkspaceNeeds;
  readonly #userFile: ConfigFile;
  readonly #workspaceFiles: ConfigFile[];
  readonly #otherFiles: ConfigFile[];
  readonly #serverNames = serverNamer();
  /** By fingerprint. */
  readonly #running = new Map<string, { server: McpServer; prefix: string; tools(): Tool[] }>();
  #retired: McpServer[] = [];
  #defined: (Definition | McpServerStatus)[] = [];
  #readAt = -Infinity;
  #tools: { parts: Tool[][]; all: readonly Tool[] } = { parts: [], all: [] };
  #announced = "[]";
  #isClosed = false;

  constructor(folders: Definition["folders"], usesFolderConfig: boolean, needs: WorkspaceNeeds) {
    this.usesFolderConfig = usesFolderConfig;
    this.#folders = folders;
    this.#needs = needs;
    // The user's own servers start outside the workspace. In it, a launcher such as npx would run files that the agent
    // wrote, and they would have to be confined.
    const startIn = path.join(needs.home, "mcp-folder");
    this.#userFile = new ConfigFile({ source: userConfigFile(needs.home), folder: null, startIn });
    this.#otherFiles = needs.otherFiles.map((origin) => new ConfigFile({ ...origin, startIn }));
    this.#workspaceFiles = (usesFolderConfig ? folders : [])
      .flatMap(workspaceConfigFiles)
      .filter(({ source }) => !needs.otherFiles.some((other) => other.source === source))
      .map((origin) => new ConfigFile(origin));
  }

  statuses(): McpServerStatus[] {
    return this.#defined.map((each) => {
      if (!isDefinition(each)) return each;
      const { name, source } = each.entry;
      const [state, why] = each.confirmation
        ? (["declined", "as you chose"] as const)
        : (["unconfirmed", "since it is new or has changed"] as const);
      const detail = `The MCP server ${name} of ${source} is left out, ${why}. ${REMEDY}`;
      return this.#running.get(each.fingerprint)?.server.status ?? statusOf(each.entry, state, detail);
    });
  }

  /** Reads the files, starts the servers that are new, and retires those that have changed or gone. */
  refresh(): void {
    if (this.#isClosed) return;
    const { given, isTrusted, answers, mode } = this.#needs;
    const entries = [...given, ...this.#files().flatMap((file) => file.readIfPresent())];
    this.#readAt = performance.now();
    this.#defined = defineAll(entries, this.#folders, isTrusted(), answers);

    const wanted = this.#defined.filter(isDefinition).filter(mayStart);
    this.#retired = this.#retired.filter((server) => !server.isGone);
    for (const [fingerprint, { server }] of this.#running) {
      const isInOldMode = server.confinement.followsThread && server.confinement.mode !== mode();
      if (wanted.some((each) => each.fingerprint === fingerprint) && !isInOldMode) continue;
      server.retire();
      this.#retired.push(server);
      this.#running.delete(fingerprint);
    }
    this.#serverNames.add(wanted.map(({ entry }) => entry.name));
    const added = wanted.flatMap((definition) => this.#addOrUpdate(definition) ?? []);
    for (const server of added) server.start();
    this.#announce();
  }

  /** Starts the servers that may start, and does not wait for them. */
  async list(): Promise<McpServerStatus[]> {
    await this.#load();
    const checks = [...this.#running.values()].map(({ server }) => server.checkAlive());
    await Promise.race([Promise.all(checks), sleep(CHECK_MS, undefined, { ref: false })]);
    return this.statuses();
  }

  /** The server's status, once any start that is under way has ended. */
  async settled(name: string): Promise<McpServerStatus> {
    await this.#load();
    const server = this.#running.values().find((each) => each.server.definition.entry.name === name)?.server;
    await server?.loading?.done;
    const status = server?.status ?? this.statuses().find((each) => each.name === name);
    if (!status) throw noSuchServer(name);
    return status;
  }

  async prepare(signal: AbortSignal, source: string | undefined): Promise<void> {
    await this.#load();
    return abortable(waitForServers([...this.#running.values()], source), signal);
  }

  /** Starts every server that may start, even one that has just failed, and waits for the results. */
  async tryAll(): Promise<McpServerStatus[]> {
    await this.#load();
    const starts = [...this.#running.values()].map(async ({ server }) => {
      await server.checkAlive();
      server.start();
      await server.loading?.done;
    });
    await Promise.all(starts);
    return this.statuses();
  }

  /** The same array until the tools change. */
  tools(): readonly Tool[] {
    const running = [...this.#running.values()];
    const parts = running.map((each) => each.tools());
    if (parts.length !== this.#tools.parts.length || parts.some((part, index) => part !== this.#tools.parts[index])) {
      const withResources = running.map(({ server }) => server).filter(({ listing }) => listing.hasResources);
      this.#tools = { parts, all: [...parts.flat(), ...resourceTools(withResources, this.#permissionFor)] };
    }
    return this.#tools.all;
  }

  server(name: string): McpServer {
    const running = this.#running.get(this.#definition(name).fingerprint);
    if (!running) throw new CodeModeError("denied", `The MCP server ${name} has not been confirmed. Confirm it first.`);
    return running.server;
  }

  prompts(): McpPrompt[] {
    return [...this.#running.values()].flatMap(({ server, prefix }) =>
      server.listing.prompts.map((prompt) => describePrompt(prompt, server.definition.entry.name, prefix)),
    );
  }

  /** The message that a prompt makes of the text after its command. Undefined if no server has that prompt. */
  async getPrompt(command: string, typed: string, signal: AbortSignal): Promise<UserContent[] | undefined> {
    await this.prepare(signal, command);
    for (const { server, prefix } of this.#running.values()) {
      const prompt = server.listing.prompts.find((each) => describePrompt(each, "", prefix).command === command);
      if (!prompt) continue;
      const values = promptArguments(prompt, command, typed);
      const result = await server.getPrompt(prompt.name, values, signal);
      const { mask } = server.credentials;
      const content = promptContent(result).map((piece) =>
        piece.type === "text" ? { ...piece, text: mask.apply(piece.text) } : piece,
      );
      return prompt.arguments.length === 0 && typed.trim() ? [...content, { type: "text", text: typed }] : content;
    }
    return undefined;
  }

  async review(name: string): Promise<McpReview> {
    return (await this.#examine(name)).review;
  }

  /** `reviewed` is the fingerprint from `review`, or null to withdraw every answer. */
  async confirm(name: string, reviewed: string | null, answer: McpAnswer = "start"): Promise<void> {
    const { answers } = this.#needs;
    const { definition, sandbox, review } = await this.#examine(name);
    if (reviewed === null) answers.withdraw(definition);
    else {
      if (reviewed !== review.fingerprint)
        throw new CodeModeError("conflict", `The entry of ${name} changed while you read it. Review it again.`);
      const offered = review.choices.map((choice) => choice.answer);
      if (!offered.includes(answer)) throw invalid(`For ${name}, the answer must be ${offered.join(" or ")}.`);
      if (needsConfirming(definition.entry)) answers.confirm(definition, { declined: answer === "decline" });
      const granted = sandbox && answer === "start" && !sandbox.isOff ? sandbox.wanted : [];
      if (sandbox)
        answers.setRights(definition, { grants: [...sandbox.held, ...granted], unconfined: answer === "unconfined" });
    }
    const running = this.#running.get(definition.fingerprint);
    this.refresh();
    if (running === this.#running.get(definition.fingerprint)) await running?.server.restart();
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    const servers = [...this.#running.values()].map(({ server }) => server);
    await Promise.all([...servers, ...this.#retired].map((server) => server.close()));
  }

  /** In the order in which they win a name. */
  #files(): ConfigFile[] {
    return [this.#userFile, ...(this.#needs.isTrusted() ? this.#workspaceFiles : []), ...this.#otherFiles];
  }

  async #load(): Promise<void> {
    await Promise.all(this.#files().map((file) => file.loadParser()));
    this.refresh();
  }

  #definition(name: string): Definition {
    this.refresh();
    const definition = this.#defined.filter(isDefinition).find(({ entry }) => entry.name === name);
    if (definition) return definition;
    const detail = this.statuses().find((status) => status.name === name)?.detail;
    throw detail ? new CodeModeError("not_found", detail) : noSuchServer(name);
  }

  async #examine(name: string): Promise<{ definition: Definition; sandbox?: SandboxFacts; review: McpReview }> {
    await this.#load();
    const definition = this.#definition(name);
    const confinement =
      this.#running.get(definition.fingerprint)?.server.confinement ??
      new Confinement(definition, this.#needs.mode(), new Callers(), this.#needs);
    const sandbox = await confinement.facts();
    const question = reviewOf(definition, sandbox);
    return { definition, sandbox, review: { ...question, fingerprint: digest([definition.fingerprint, question]) } };
  }

  /** Gives a new server for the definition, or undefined after updating the one that already runs it. */
  #addOrUpdate(definition: Definition): McpServer | undefined {
    const known = this.#running.get(definition.fingerprint);
    if (known) return void (known.server.definition = definition);
    const server = new McpServer(definition, this.#needs.mode(), { ...this.#needs, changed: () => this.#announce() });
    const prefix = `mcp__${this.#serverNames.of(definition.entry.name)}__`;
    this.#running.set(definition.fingerprint, {
      server,
      prefix,
      tools: serverTools(server, prefix, this.#permissionFor),
    });
    return server;
  }

  readonly #permissionFor = (server: McpServer, tool: string, claimsReadOnly: boolean): ToolPermission => {
    if (performance.now() - this.#readAt > REREAD_EVERY_MS) this.refresh();
    const { entry } = server.definition;
    const isEditable = entry.source === userConfigFile(this.#needs.home) && !Array.isArray(entry.tools);
    return {
      ...permissionOf(server.definition, tool, claimsReadOnly),
      ...((isEditable || needsConfirming(entry)) && { allowAlways: async () => this.#allowAlways(server, tool) }),
    };
  };

  #allowAlways(server: McpServer, tool: string): void {
    const definition = this.#definition(server.definition.entry.name);
    const { entry, fingerprint, confirmation } = definition;
    const isReplaced = this.#running.get(fingerprint)?.server !== server;
    if (isReplaced || permissionOf(server.definition, tool, false).approval === "deny") {
      const message = `The entry of ${entry.name} has changed since the question, so it was left as it is.`;
      throw new CodeModeError("conflict", message);
    }
    if (confirmation) this.#needs.answers.confirm(definition, { allowed: [...confirmation.allowed, tool] });
    else writeAlwaysAllow(entry, tool);
    this.refresh();
  }

  #announce(): void {
    const servers = this.statuses();
    if (this.#isClosed || this.#announced === JSON.stringify(servers)) return;
    this.#announced = JSON.stringify(servers);
    this.#needs.changed(servers);
  }
}

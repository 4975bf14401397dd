import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { abortable } from "../../protocol/abortable.ts";
import { CodeModeError } from "../../protocol/errors.ts";
import type { McpServerStatus } from "../../protocol/mcp.ts";
import type { Standing, Tool } from "../tool.ts";
import { ConfigFile, userConfigFile, workspaceConfigFiles, writeAllowance } from "./config-file.ts";
import type { Entry, Problem } from "./config.ts";
import { Confirmations } from "./confirmations.ts";
import { defineAll, type Definition, describe, statusOf } from "./definitions.ts";
import { serverNamer, toolNamer } from "./names.ts";
import type { OwnerPorts } from "./ports.ts";
import { McpServer, type Offering } from "./server.ts";
import { standingOf } from "./standing.ts";
import { resourceTools, serverTool } from "./tools.ts";

/** How long after a server began to start it is waited for: by a request to the model, and by a cell that looks for tools. */
const GRACE_MS = { model: 3000, search: 10_000 };
/** The source of a cell that may reach a tool without naming it. */
const SEARCHES = /ALL_TOOLS|\b(search|describe)_tools\b|_mcp_resource|\btools\b(?!\s*(\.|\[["']\w+["']\]))/;
/** For a start that runs out of time to say so. */
const LATE_MS = 1000;
const FIRST_RETRY_MS = 30_000;
/** Among thousands of calls, which would each pay for it. */
const REREAD_EVERY_MS = 100;

export interface WorkspacePorts extends OwnerPorts {
  folders: Definition["folders"];
  /** Whether the folders' own files count, given trust. */
  hasFiles: boolean;
  /** The entries of `--mcp-config`. */
  given: () => (Entry | Problem)[];
  changed(servers: McpServerStatus[]): void;
}

interface Running {
  server: McpServer;
  prefix: string;
  names: ReturnType<typeof toolNamer>;
  made?: { from: Offering; key: string; tools: Tool[] };
}

const isDefinition = (each: Definition | McpServerStatus): each is Definition => "entry" in each;

/** The servers of one workspace, kept in step with the files that configure them. */
export class WorkspaceServers {
  readonly hasFiles: boolean;
  readonly #ports: WorkspacePorts;
  readonly #userFile: ConfigFile;
  readonly #workspaceFiles: ConfigFile[];
  readonly #confirmations: Confirmations;
  readonly #serverNames = serverNamer();
  /** By fingerprint. */
  readonly #running = new Map<string, Running>();
  #retired: McpServer[] = [];
  #defined: (Definition | McpServerStatus)[] = [];
  #readAt = -Infinity;
  #tools: { parts: Tool[][]; all: readonly Tool[] } = { parts: [], all: [] };
  #announced = "[]";
  #isClosed = false;

  constructor(ports: WorkspacePorts) {
    this.hasFiles = ports.hasFiles;
    this.#ports = ports;
    // A launcher such as npx would run what the agent has written in the workspace, and outside the sandbox.
    const startIn = path.join(ports.home, "mcp-folder");
    this.#userFile = new ConfigFile({ source: userConfigFile(ports.home), folder: null, startIn });
    this.#workspaceFiles = (ports.hasFiles ? ports.folders : []).flatMap((folder) =>
      workspaceConfigFiles(folder).map((source) => new ConfigFile({ source, folder })),
    );
    this.#confirmations = new Confirmations(ports.home);
  }

  statuses(): McpServerStatus[] {
    return this.#defined.map((each) => {
      if (!isDefinition(each)) return each;
      const { name, source } = each.entry;
      const remedy = "Confirm it in the editor or on a terminal, or pass that file with --mcp-config.";
      const detail = `The MCP server ${name} of ${source} is left out, since it is new or has changed. ${remedy}`;
      return this.#running.get(each.fingerprint)?.server.status ?? statusOf(each.entry, "unconfirmed", detail);
    });
  }

  /** Reads the files, starts the servers that are new, and retires those that have changed or gone. */
  refresh(): void {
    if (this.#isClosed) return;
    const { folders, given, isTrusted } = this.#ports;
    const files = [this.#userFile, ...(isTrusted() ? this.#workspaceFiles : [])];
    const entries = [...given(), ...files.flatMap((file) => file.readIfPresent())];
    this.#readAt = performance.now();
    this.#defined = defineAll(entries, { folders, isTrusted: isTrusted(), confirmations: this.#confirmations });

    const wanted = this.#defined.filter(isDefinition).filter((each) => each.entry.folder === null || each.confirmation);
    this.#retired = this.#retired.filter((server) => !server.isGone);
    for (const [fingerprint, { server }] of this.#running) {
      if (wanted.some((each) => each.fingerprint === fingerprint)) continue;
      server.retire();
      this.#retired.push(server);
      this.#running.delete(fingerprint);
    }
    this.#serverNames.add(wanted.map(({ entry }) => entry.name));
    const added = wanted.flatMap((definition) => this.#adopt(definition) ?? []);
    for (const server of added) server.start();
    this.#announce();
  }

  /**
   * Waits for the servers that matter to what comes next: a cell with this `source`, or else a request to the model.
   * A cell waits for a server that it names for as long as that may take to start, and for no other.
   */
  async prepare(signal: AbortSignal, source: string | undefined): Promise<void> {
    this.refresh();
    const grace = source === undefined ? GRACE_MS.model : SEARCHES.test(source) ? GRACE_MS.search : 0;
    const waits = [...this.#running.values()].map(async ({ server, prefix }) => {
      const isNamed = source?.includes(prefix) ?? false;
      const { count, at } = server.failures;
      if (count > 0 && (isNamed || performance.now() - at > FIRST_RETRY_MS * 2 ** (count - 1))) server.start();
      const since = server.arriving?.since ?? 0;
      const { waitForStart, startupTimeoutSeconds } = server.definition.entry;
      const unnamed = count > 0 ? 0 : waitForStart ? Infinity : grace;
      const patience = Math.min(isNamed ? Infinity : unnamed, startupTimeoutSeconds * 1000 + LATE_MS);
      const left = (): number => since + patience - performance.now();
      while (server.arriving && left() > 0)
        await Promise.race([server.arriving.done, sleep(left(), undefined, { ref: false })]);
    });
    await abortable(Promise.all(waits), signal);
  }

  /** Starts every server that may start, even one that has just failed, and says how each has fared. */
  async tryAll(): Promise<McpServerStatus[]> {
    this.refresh();
    const starts = [...this.#running.values()].map(async ({ server }) => {
      server.start();
      await server.arriving?.done;
    });
    await Promise.all(starts);
    return this.statuses();
  }

  /** The same array until the tools change. */
  tools(): readonly Tool[] {
    const running = [...this.#running.values()];
    const parts = running.map((each) => this.#toolsOf(each));
    if (parts.length !== this.#tools.parts.length || parts.some((part, index) => part !== this.#tools.parts[index])) {
      const withResources = running.map(({ server }) => server).filter(({ offering }) => offering.hasResources);
      this.#tools = { parts, all: [...parts.flat(), ...resourceTools(withResources, this.#judge)] };
    }
    return this.#tools.all;
  }

  server(name: string): McpServer {
    const running = this.#running.get(this.#definition(name).fingerprint);
    if (!running) throw new CodeModeError("denied", `The MCP server ${name} has not been confirmed. Confirm it first.`);
    return running.server;
  }

  review(name: string): { fingerprint: string; text: string } {
    const definition = this.#workspaceDefinition(name);
    return { fingerprint: definition.fingerprint, text: describe(definition) };
  }

  /** Null withdraws a confirmation. */
  confirm(name: string, fingerprint: string | null): void {
    const { entry, confirmation, fingerprint: current } = this.#workspaceDefinition(name);
    if (fingerprint === null) this.#confirmations.remove(entry);
    else if (fingerprint === current) this.#confirmations.save(entry, confirmation ?? { fingerprint, allowed: [] });
    else throw new CodeModeError("conflict", `The entry of ${name} changed while you read it. Review it again.`);
    this.refresh();
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    const servers = [...this.#running.values()].map(({ server }) => server);
    await Promise.all([...servers, ...this.#retired].map((server) => server.close()));
  }

  #definition(name: string): Definition {
    this.refresh();
    const definition = this.#defined.filter(isDefinition).find(({ entry }) => entry.name === name);
    if (definition) return definition;
    const detail = this.statuses().find((status) => status.name === name)?.detail;
    throw new CodeModeError("not_found", detail ?? `There is no MCP server named ${name}.`);
  }

  #workspaceDefinition(name: string): Definition {
    const definition = this.#definition(name);
    if (definition.entry.folder !== null) return definition;
    throw new CodeModeError("invalid_input", `${name} is a server of your own, which needs no confirmation.`);
  }

  /** Gives the server if it is new. */
  #adopt(definition: Definition): McpServer | undefined {
    const known = this.#running.get(definition.fingerprint);
    if (known) return void (known.server.definition = definition);
    const server = new McpServer(definition, this.#ports, () => this.#announce());
    const prefix = `mcp__${this.#serverNames.of(definition.entry.name)}__`;
    this.#running.set(definition.fingerprint, { server, prefix, names: toolNamer(prefix) });
    return server;
  }

  #toolsOf(running: Running): Tool[] {
    const { server, prefix, names } = running;
    const { tools: chosen, description } = server.definition.entry;
    const only = Array.isArray(chosen) && !chosen.includes("*") ? chosen : undefined;
    const key = JSON.stringify([only, description]);
    if (running.made?.from !== server.offering || running.made.key !== key) {
      names.add(server.offering.tools.map(({ name }) => name));
      const tools = server.offering.tools
        .filter(({ name }) => only?.includes(name) ?? true)
        .map((listed) => serverTool(prefix + names.of(listed.name), listed, server, this.#judge));
      running.made = { from: server.offering, key, tools };
    }
    return running.made.tools;
  }

  readonly #judge = (server: McpServer, tool: string, claimsReadOnly: boolean): Standing => {
    // A call may start a server that has stopped, whose code may be another by now.
    if (performance.now() - this.#readAt > REREAD_EVERY_MS || server.status.state === "failed") this.refresh();
    const { entry } = server.definition;
    const isEditable = entry.source === userConfigFile(this.#ports.home) && !Array.isArray(entry.tools);
    return {
      ...standingOf(server.definition, tool, claimsReadOnly),
      ...((isEditable || entry.folder !== null) && { allowAlways: async () => this.#allowAlways(server, tool) }),
    };
  };

  #allowAlways(server: McpServer, tool: string): void {
    const { entry, fingerprint, confirmation } = this.#definition(server.definition.entry.name);
    if (
      this.#running.get(fingerprint)?.server !== server ||
      standingOf(server.definition, tool, false).approval === "deny"
    )
      throw new CodeModeError(
        "conflict",
        `The entry of ${entry.name} has changed since the question, so it was left as it is.`,
      );
    if (confirmation) this.#confirmations.save(entry, { fingerprint, allowed: [...confirmation.allowed, tool] });
    else writeAllowance(entry, tool);
    this.refresh();
  }

  #announce(): void {
    const servers = this.statuses();
    if (this.#isClosed || this.#announced === JSON.stringify(servers)) return;
    this.#announced = JSON.stringify(servers);
    this.#ports.changed(servers);
  }
}

import path from "node:path";
import { abortable } from "../base/abortable.ts";
import { CodeModeError, messageOf } from "../base/errors.ts";
import { digest } from "../os/digest.ts";
import type { ToolPermission } from "../policy/policy.ts";
import type { McpServerStatus } from "../protocol/app/mcp.ts";
import type { Tool } from "../tools/tool.ts";
import { changedIn, findCode, type Versions } from "./code-files.ts";
import { CodeWatch } from "./code-watch.ts";
import { ConfigFile, userConfigFile, workspaceConfigFiles, writeAllowance } from "./config-file.ts";
import type { Confirmations } from "./confirmations.ts";
import { defineAll, type Definition, describe, statusOf } from "./definitions.ts";
import type { GivenFiles } from "./given-files.ts";
import { serverNamer } from "./names.ts";
import type { OwnerPorts } from "./ports.ts";
import { resourceTools } from "./resources.ts";
import { McpServer } from "./server.ts";
import { standingOf } from "./standing.ts";
import { ServerTools } from "./tools.ts";
import { waitForServers } from "./waiting.ts";

/** Among thousands of calls, which would each pay for it. */
const REREAD_EVERY_MS = 100;

export interface WorkspacePorts extends OwnerPorts {
  folders: Definition["folders"];
  /** Whether the folders' own files count, given trust. */
  hasFiles: boolean;
  given: GivenFiles;
  confirmations: Confirmations;
  changed(servers: McpServerStatus[]): void;
}

const isDefinition = (each: Definition | McpServerStatus): each is Definition => "entry" in each;

/** The servers of one workspace, kept in step with the files that configure them. */
export class WorkspaceServers {
  readonly hasFiles: boolean;
  readonly #ports: WorkspacePorts;
  readonly #userFile: ConfigFile;
  readonly #workspaceFiles: ConfigFile[];
  readonly #serverNames = serverNamer();
  /** By fingerprint. */
  readonly #running = new Map<string, ServerTools>();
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
    const { folders, given, isTrusted, confirmations } = this.#ports;
    const files = [this.#userFile, ...(isTrusted() ? this.#workspaceFiles : [])];
    const entries = [...given.entries(folders), ...files.flatMap((file) => file.readIfPresent())];
    this.#readAt = performance.now();
    this.#defined = defineAll(entries, { folders, isTrusted: isTrusted(), confirmations });

    const wanted = this.#defined.filter(isDefinition).filter((each) => each.entry.folder === null || each.confirmation);
    this.#retired = this.#retired.filter((server) => !server.isGone);
    for (const [fingerprint, { server }] of this.#running) {
      if (wanted.some((each) => each.fingerprint === fingerprint)) continue;
      server.retire();
      void this.#endWatch(server);
      this.#retired.push(server);
      this.#running.delete(fingerprint);
    }
    this.#serverNames.add(wanted.map(({ entry }) => entry.name));
    const added = wanted.flatMap((definition) => this.#adopt(definition) ?? []);
    for (const server of added) server.start();
    this.#announce();
  }

  /** Starts the servers that may start, and does not wait for them. */
  async list(): Promise<McpServerStatus[]> {
    this.refresh();
    await Promise.all([...this.#running.values()].map(({ server }) => server.checkCode()));
    return this.statuses();
  }

  prepare(signal: AbortSignal, source: string | undefined): Promise<void> {
    this.refresh();
    return abortable(waitForServers([...this.#running.values()], source), signal);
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
    const parts = running.map((each) => each.all);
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

  async review(name: string): Promise<{ fingerprint: string; text: string }> {
    const { definition, code, changed, fingerprint } = await this.#examine(name);
    return { fingerprint, text: describe(definition, Object.keys(code), changed) };
  }

  /** Null withdraws a confirmation. */
  async confirm(name: string, reviewed: string | null): Promise<void> {
    if (reviewed === null) return this.#withdraw(name);
    const { definition, code, changed, fingerprint } = await this.#examine(name);
    if (reviewed !== fingerprint)
      throw new CodeModeError("conflict", `The entry of ${name} changed while you read it. Review it again.`);
    const allowed = changed.length === 0 ? definition.confirmation?.allowed : undefined;
    this.#ports.confirmations.save(definition, { code, allowed: allowed ?? [] });
    this.server(name).start();
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    const servers = [...this.#running.values()].map(({ server }) => server);
    await Promise.all([...servers, ...this.#retired].map((server) => server.close()));
    await Promise.all(servers.map((server) => this.#endWatch(server)));
  }

  #definition(name: string): Definition {
    this.refresh();
    const definition = this.#defined.filter(isDefinition).find(({ entry }) => entry.name === name);
    if (definition) return definition;
    const detail = this.statuses().find((status) => status.name === name)?.detail;
    throw new CodeModeError("not_found", detail ?? `There is no MCP server named ${name}.`);
  }

  /** An entry with its code as it is now. `fingerprint` covers both. */
  async #examine(
    name: string,
  ): Promise<{ definition: Definition; code: Versions; changed: string[]; fingerprint: string }> {
    const definition = this.#definition(name);
    const { versions: code } = await findCode(definition);
    const changed = changedIn(code, this.#ports.confirmations.find(definition)?.code ?? code);
    return { definition, code, changed, fingerprint: digest([definition.fingerprint, code]) };
  }

  #withdraw(name: string): void {
    const definition = this.#definition(name);
    if (definition.entry.folder === null)
      throw new CodeModeError("invalid_input", `${name} is a server of your own. To stop it, edit its entry.`);
    this.#ports.confirmations.remove(definition);
    this.refresh();
  }

  /** A failure leaves the record, which at worst costs a question. */
  #endWatch(server: McpServer): Promise<void> {
    return server.code.end().catch((error: unknown) => this.#ports.log.warn(messageOf(error)));
  }

  /** Gives the server if it is new. */
  #adopt(definition: Definition): McpServer | undefined {
    const known = this.#running.get(definition.fingerprint);
    if (known) return void (known.server.definition = definition);
    const code = new CodeWatch(definition, this.#ports.confirmations);
    const server = new McpServer(definition, code, this.#ports, () => this.#announce());
    const prefix = `mcp__${this.#serverNames.of(definition.entry.name)}__`;
    this.#running.set(definition.fingerprint, new ServerTools(server, prefix, this.#judge));
    return server;
  }

  readonly #judge = (server: McpServer, tool: string, claimsReadOnly: boolean): ToolPermission => {
    if (performance.now() - this.#readAt > REREAD_EVERY_MS) this.refresh();
    const { entry } = server.definition;
    const isEditable = entry.source === userConfigFile(this.#ports.home) && !Array.isArray(entry.tools);
    return {
      ...standingOf(server.definition, tool, claimsReadOnly),
      ...((isEditable || entry.folder !== null) && { allowAlways: async () => this.#allowAlways(server, tool) }),
    };
  };

  #allowAlways(server: McpServer, tool: string): void {
    const definition = this.#definition(server.definition.entry.name);
    const { entry, fingerprint, confirmation } = definition;
    if (
      this.#running.get(fingerprint)?.server !== server ||
      standingOf(server.definition, tool, false).approval === "deny"
    )
      throw new CodeModeError(
        "conflict",
        `The entry of ${entry.name} has changed since the question, so it was left as it is.`,
      );
    if (confirmation)
      this.#ports.confirmations.save(definition, { ...confirmation, allowed: [...confirmation.allowed, tool] });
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

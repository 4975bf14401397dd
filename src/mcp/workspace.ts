import path from "node:path";
import { abortable } from "../base/abortable.ts";
import { CodeModeError, invalid, messageOf } from "../base/errors.ts";
import type { Log } from "../base/log.ts";
import { digest } from "../os/digest.ts";
import type { ToolPermission } from "../policy/policy.ts";
import type { McpServerStatus } from "../protocol/app/mcp.ts";
import type { Tool } from "../tools/tool.ts";
import { changedIn, type FileVersions, findCode } from "./code-files.ts";
import type { CommandLineFiles } from "./command-line-files.ts";
import { ConfigFile, userConfigFile, workspaceConfigFiles, writeAlwaysAllow } from "./config-file.ts";
import type { Confirmations } from "./confirmations.ts";
import { defineAll, type Definition, reviewText, statusOf } from "./definitions.ts";
import { serverNamer } from "./names.ts";
import { permissionOf } from "./permissions.ts";
import { resourceTools } from "./resources.ts";
import { McpServer } from "./server.ts";
import type { SignInProvider } from "./sign-in.ts";
import { waitForServers } from "./startup-wait.ts";
import { serverTools } from "./tools.ts";

/** A call reads the configuration files again at most this often, since a cell may make thousands of calls. */
const REREAD_EVERY_MS = 100;

interface WorkspaceNeeds {
  home: string;
  log: Log;
  isTrusted: () => boolean;
  signIn: SignInProvider | undefined;
  changed: (servers: McpServerStatus[]) => void;
  confirmations: Confirmations;
  commandLineFiles: CommandLineFiles;
}

const isDefinition = (each: Definition | McpServerStatus): each is Definition => "entry" in each;

/** The servers of one workspace, kept in step with the files that configure them. */
export class WorkspaceServers {
  /** Whether the configuration files in the folders count, once the workspace is trusted. */
  readonly usesFolderConfig: boolean;
  readonly #folders: Definition["folders"];
  readonly #needs: WorkspaceNeeds;
  readonly #userFile: ConfigFile;
  readonly #workspaceFiles: ConfigFile[];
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
    // wrote, with no sandbox.
    const startIn = path.join(needs.home, "mcp-folder");
    this.#userFile = new ConfigFile({ source: userConfigFile(needs.home), folder: null, startIn });
    this.#workspaceFiles = (usesFolderConfig ? folders : []).flatMap((folder) =>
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
    const { commandLineFiles, isTrusted, confirmations } = this.#needs;
    const files = [this.#userFile, ...(isTrusted() ? this.#workspaceFiles : [])];
    const entries = [...commandLineFiles.entries(this.#folders), ...files.flatMap((file) => file.readIfPresent())];
    this.#readAt = performance.now();
    this.#defined = defineAll(entries, this.#folders, isTrusted(), confirmations);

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
    const added = wanted.flatMap((definition) => this.#addOrUpdate(definition) ?? []);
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

  /** Starts every server that may start, even one that has just failed, and waits for the results. */
  async tryAll(): Promise<McpServerStatus[]> {
    this.refresh();
    const starts = [...this.#running.values()].map(async ({ server }) => {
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

  async review(name: string): Promise<{ fingerprint: string; text: string }> {
    const { definition, code, changed, fingerprint } = await this.#examine(name);
    return { fingerprint, text: reviewText(definition, Object.keys(code), changed) };
  }

  /** `reviewed` is the fingerprint from `review`, or null to withdraw a confirmation. */
  async confirm(name: string, reviewed: string | null): Promise<void> {
    if (reviewed === null) return this.#withdraw(name);
    const { definition, code, changed, fingerprint } = await this.#examine(name);
    if (reviewed !== fingerprint)
      throw new CodeModeError("conflict", `The entry of ${name} changed while you read it. Review it again.`);
    const allowed = changed.length === 0 ? definition.confirmation?.allowed : undefined;
    this.#needs.confirmations.save(definition, { code, allowed: allowed ?? [] });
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
  ): Promise<{ definition: Definition; code: FileVersions; changed: string[]; fingerprint: string }> {
    const definition = this.#definition(name);
    const { versions: code } = await findCode(definition);
    const changed = changedIn(code, this.#needs.confirmations.find(definition)?.code ?? code);
    return { definition, code, changed, fingerprint: digest([definition.fingerprint, code]) };
  }

  #withdraw(name: string): void {
    const definition = this.#definition(name);
    if (definition.entry.folder === null) throw invalid(`${name} is a server of your own. To stop it, edit its entry.`);
    this.#needs.confirmations.remove(definition);
    this.refresh();
  }

  /** If this fails the record of trusted code stays on disk, which at worst costs the person one more question. */
  #endWatch(server: McpServer): Promise<void> {
    return server.codeWatch.end().catch((error: unknown) => this.#needs.log.warn(messageOf(error)));
  }

  /** Gives a new server for the definition, or undefined after updating the one that already runs it. */
  #addOrUpdate(definition: Definition): McpServer | undefined {
    const known = this.#running.get(definition.fingerprint);
    if (known) return void (known.server.definition = definition);
    const { confirmations, signIn, log } = this.#needs;
    const server = new McpServer(definition, { confirmations, signIn, log, changed: () => this.#announce() });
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
      ...((isEditable || entry.folder !== null) && { allowAlways: async () => this.#allowAlways(server, tool) }),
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
    if (confirmation)
      this.#needs.confirmations.save(definition, { ...confirmation, allowed: [...confirmation.allowed, tool] });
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

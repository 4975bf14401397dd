import { basename, dirname } from "node:path";
import type { AppScope } from "../agent/app-scope.ts";
import { listCustomisations } from "../agent/customisations/listing.ts";
import { probeModel } from "../agent/probe.ts";
import { abortable } from "../base/abortable.ts";
import { attempt, messageOf } from "../base/errors.ts";
import { count, listSome } from "../base/text.ts";
import { VERSION } from "../base/version.ts";
import type { HostControl } from "../cells/hosts/host-control.ts";
import type { McpServers } from "../mcp/servers.ts";
import { CHOOSE_MODEL } from "../models/remedies.ts";
import { threadsIn, workspaceFolderIn, workspacesIn } from "../os/home.ts";
import { loadPty } from "../os/processes/terminal.ts";
import { describeProblem } from "../policy/rules/rule-set.ts";
import { readScript } from "../policy/script/script.ts";
import type { WorkspaceScope } from "../policy/workspace-scope.ts";
import { CUSTOMISATION_NOUNS, type Customisation } from "../protocol/app/customisations.ts";
import type { McpServerStatus } from "../protocol/app/mcp.ts";
import { mebibytes } from "../protocol/host/limits.ts";
import { probeSandbox } from "../sandbox/probe.ts";
import { ripgrep, ripgrepIn } from "../tools/files/ripgrep.ts";
import { sizeOfFolder } from "./disk-use.ts";

/** The share of the quota from which large files may get no copy. */
const NEARLY_FULL = 0.7;

interface CheckedParts {
  app: AppScope;
  workspace: WorkspaceScope;
  host: HostControl;
  mcp: McpServers;
}

export interface DoctorReport {
  /** For the person, with a line for each finding. Failures come first. */
  report: string;
  /** How many findings are failures. */
  failures: number;
  isHostFailing: boolean;
}

/** A `note` reports a limit or a choice, not a fault. The text of a `note` or a `FAIL` names its fix. */
type Finding = [verdict: "ok" | "note" | "FAIL", text: string];
type Check = (parts: CheckedParts, signal: AbortSignal) => Promise<Finding[]>;

function judgeServer({ name, source, state, toolCount, detail }: McpServerStatus): Finding {
  if (state === "ready") return ["ok", `${name} has ${count(toolCount, "tool")}.`];
  if (state === "disabled") return ["note", `${name} is not used. ${detail}`];
  if (state === "failed") return ["FAIL", `${detail}\nTo change or remove it, edit ${source}.`];
  return [state === "needsSignIn" ? "FAIL" : "note", detail ?? ""];
}

/** A line for each kind that was loaded from each folder, then one for each thing that was not. */
function judgeCustomisations(all: readonly Customisation[]): Finding[] {
  if (all.length === 0) return [["ok", "There are no instructions, skills, commands, agents or hooks."]];
  const loaded = all.filter(({ state }) => state === "loaded");
  const folderOf = ({ kind, source }: Customisation): string => dirname(kind === "skill" ? dirname(source) : source);
  const groups = Map.groupBy(loaded, (each) => `${each.kind} ${folderOf(each)}`).values();
  return [
    ...groups.map((group): Finding => {
      const [first] = group as [Customisation];
      const names = listSome(group.map(({ name }) => basename(name)));
      return ["ok", `${count(group.length, CUSTOMISATION_NOUNS[first.kind])} in ${folderOf(first)}: ${names}`];
    }),
    ...all.flatMap(({ state, detail }): Finding[] =>
      state === "loaded" ? [] : [[state === "failed" ? "FAIL" : "note", detail]],
    ),
  ];
}

/** A check may throw: the error's message, which names a cause and a remedy, becomes a `FAIL`. */
const CHECKS: Record<string, Check> = {
  async Host({ app, host }) {
    if (app.userSettings().toolMode === "direct")
      return [["note", "None is used, because codeMode.toolMode is direct. Set it to codeMode to run cells."]];
    const { name, cellMs } = await host.test().catch((error: unknown) => {
      if (app.userSettings()["host.url"].trim() === "") throw error;
      throw new Error(
        `${messageOf(error)}\ncodeMode.host.url (--host) picks this host. Clear it to use the bundled one.`,
      );
    });
    return [["ok", `The host (${name}) ran a cell in ${Math.ceil(cellMs)} ms.`]];
  },

  async Sandbox({ app }) {
    if (app.userSettings().sandbox === "danger-full-access")
      return [["note", "It is switched off. To confine commands, choose the sandbox mode workspace-write."]];
    const status = await probeSandbox();
    if (status.available) return [["ok", "A command ran in it."]];
    const { why, fix } = status;
    const command = fix && !why.includes(fix.command) ? `\n${fix.title}: ${fix.command}` : "";
    return [[process.platform === "win32" ? "note" : "FAIL", why + command]];
  },

  async Model({ app: { userSettings, resolveModel } }, signal) {
    const settings = userSettings();
    if (settings.model.trim() === "") return [["note", `None is chosen, so none was checked. ${CHOOSE_MODEL}`]];
    const guardian = settings["approvals.reviewer"] === "guardian" && settings["approvals.guardianModel"];
    const findings: Finding[] = [];
    for (const id of new Set([settings.model, guardian || settings.model]))
      findings.push(["ok", await probeModel(await resolveModel(id), signal)]);
    return findings;
  },

  async Rules({ app: { binDir }, workspace: { rules, isTrusted } }) {
    // No rule is of use without the parser that reads commands.
    await readScript({ dialect: "bash", text: "true" }, binDir);
    const { problems } = await rules.current();
    if (problems.length > 0)
      return problems.map((problem) => ["FAIL", `${describeProblem(problem)}\nMend or remove that file.`]);
    if (isTrusted()) return [["ok", "No rules file has a mistake."]];
    return [["note", 'Yours have no mistake. The workspace\'s are read once you run "Manage Workspace Trust".']];
  },

  async Loaded({ app, workspace }, signal) {
    const all = await listCustomisations(workspace, app.customisationSources, signal);
    // The next check tries each server.
    return judgeCustomisations(all.filter(({ kind }) => kind !== "mcpServer"));
  },

  async MCP({ mcp, workspace }) {
    const servers = await mcp.of(workspace.folder).tryAll();
    return servers.length > 0 ? servers.map((server) => judgeServer(server)) : [["ok", "No server is configured."]];
  },

  async Search({ app: { binDir } }, signal) {
    await ripgrep({ program: ripgrepIn(binDir), folder: binDir, args: ["-V"], terminator: "\n" }, () => {}, signal);
    return [["ok", "ripgrep runs."]];
  },

  async Disk({ app: { home, undoStores }, workspace }) {
    const folders = [workspaceFolderIn(home, workspace.folder), workspacesIn(home), threadsIn(home)];
    const [own = 0, all = 0, threads = 0] = await Promise.all(folders.map(sizeOfFolder));
    const text =
      `This folder's copies for undo take ${mebibytes(own)} of ${mebibytes(undoStores.quotaBytes)}. ` +
      `In ${home}, all copies take ${mebibytes(all)}, and threads ${mebibytes(threads)}.`;
    if (own < undoStores.quotaBytes * NEARLY_FULL) return [["ok", text]];
    const remedy = "Keep waiting changes, delete old threads, or raise codeMode.undo.quotaMiB (--undo-quota).";
    return [["note", `${text}\nUndo does not cover a file whose copy does not fit. ${remedy}`]];
  },

  async Terminal({ app: { binDir } }) {
    if (attempt(() => loadPty(binDir))) return [["ok", "A command can have one."]];
    return [["note", "The terminal library does not load on this system, so commands run on pipes, without tty."]];
  },
};

/** Tries each part that a thread in the workspace relies on. It starts no MCP server that a thread would not. */
export async function runDoctor(parts: CheckedParts, signal: AbortSignal): Promise<DoctorReport> {
  const checked = Object.entries(CHECKS).map(async ([part, check]) => {
    const findings = await check(parts, signal).catch((error: unknown): Finding[] => [["FAIL", messageOf(error)]]);
    return findings.map(([verdict, text]) => ({ part, verdict, text }));
  });
  const findings = (await abortable(Promise.all(checked), signal)).flat();
  const { failed = [], others = [] } = Object.groupBy(findings, ({ verdict }) =>
    verdict === "FAIL" ? "failed" : "others",
  );
  const lines = [...failed, ...others].map(({ part, verdict, text }) => {
    const label = verdict.padEnd(6) + part.padEnd(10);
    return label + text.trim().replace(/\r?\n/g, `\n${" ".repeat(label.length)}`);
  });
  const failures = failed.length;
  const heading = `Code Mode ${VERSION} on ${process.platform}-${process.arch}, in ${parts.workspace.folder}`;
  const summary = failures > 0 ? `Found ${count(failures, "problem")}.` : "Found no problem.";
  return {
    report: [heading, "", ...lines, "", summary, ""].join("\n"),
    failures,
    isHostFailing: failed.some(({ part }) => part === "Host"),
  };
}

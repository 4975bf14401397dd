import { appendFileSync, readFileSync } from "node:fs";
import path from "node:path";
import * as z from "zod";
import { codeOf, parseJson } from "../base/errors.ts";
import { writeAtomicallySync } from "../os/atomic-file.ts";
import { digest } from "../os/digest.ts";
import { Access } from "../protocol/app/access.ts";
import type { Action } from "../protocol/app/approvals.ts";
import type { Boundaries } from "../sandbox/boundaries.ts";
import { leadsToLoopback } from "../sandbox/network/addresses.ts";

/** What the person allowed for the rest of a thread. A command is kept as a hash, since it may hold a secret. */
export const ThreadGrant = z.union([z.object({ access: Access }), z.object({ key: z.string() })]);
export type ThreadGrant = z.infer<typeof ThreadGrant>;

const WorkspaceGrant = z.object({ workspace: z.string(), access: Access });
export type WorkspaceGrant = z.infer<typeof WorkspaceGrant>;

/** Identifies a host, port or folder. A host has the same key over every protocol. */
export function accessKey(access: Access): string {
  if (access.type === "registry") return `registry ${access.manager}`;
  return `${access.type} ${access.type === "network" ? access.host : access.type === "port" ? access.port : access.path}`;
}

/** Whether a grant from the command line covers it. There, `localhost` with no port stands for every port. */
export function coversInRun(grant: Access, access: Access): boolean {
  return (
    accessKey(grant) === accessKey(access) ||
    (access.type === "port" && grant.type === "network" && leadsToLoopback(grant.host))
  );
}

/**
 * The grants that would cover an action. An edit needs one for each path. A tool needs one whatever its argument, and
 * a command one whatever its justification. Git's settings need one for each command.
 */
export function grantsFor(action: Action): ThreadGrant[] {
  if (action.kind === "access" && action.access.type !== "gitSettings") return [{ access: action.access }];
  if (action.kind === "read") return [{ access: { type: "read", path: action.path } }];
  if (action.kind === "write") return action.paths.map((file) => grantOf({ kind: "write", path: file }));
  return [grantOf({ ...action, justification: undefined, input: undefined })];
}

function grantOf(identity: object): ThreadGrant {
  return { key: digest(identity) };
}

export const keyOf = (grant: ThreadGrant): string => ("key" in grant ? grant.key : accessKey(grant.access));

/** The ports and folders that the person always allows in a workspace, as lines of a file in `CODE_MODE_HOME`. */
export class WorkspaceGrants {
  readonly #file: string;

  constructor(home: string) {
    this.#file = path.join(home, "grants.jsonl");
  }

  /** A line that cannot be read grants nothing. */
  all(): WorkspaceGrant[] {
    return this.#lines().flatMap((line) => parseJson(WorkspaceGrant, line) ?? []);
  }

  add(grant: WorkspaceGrant): void {
    // The newline comes first, in case an editor or a crash left the last line open.
    appendFileSync(this.#file, `\n${JSON.stringify(grant)}`, { mode: 0o600 });
  }

  revoke(grants: readonly WorkspaceGrant[]): void {
    const revoked = new Set(grants.map((grant) => JSON.stringify(grant)));
    const kept = this.#lines().filter((line) => !revoked.has(JSON.stringify(parseJson(WorkspaceGrant, line))));
    writeAtomicallySync(this.#file, kept.join("\n"));
  }

  #lines(): string[] {
    try {
      return new TextDecoder().decode(readFileSync(this.#file)).split("\n").filter(Boolean);
    } catch (error) {
      if (codeOf(error) === "ENOENT") return [];
      throw error;
    }
  }
}

/** What the person has already allowed, for this thread, this run or the workspace. */
export class Grants {
  readonly #workspace: string;
  readonly #saved: WorkspaceGrants;
  readonly #ofThread: ReadonlyMap<string, ThreadGrant>;
  readonly #ofRun: readonly Access[];
  readonly #record: (grant: ThreadGrant) => void;

  /** `ofThread` has the thread's own grants by `keyOf`, and gains each one that is passed to `record`. */
  constructor(
    { workspace, home }: Boundaries,
    ofThread: ReadonlyMap<string, ThreadGrant>,
    record: (grant: ThreadGrant) => void,
    ofRun: readonly Access[] = [],
  ) {
    this.#ofRun = ofRun;
    this.#workspace = workspace;
    this.#saved = new WorkspaceGrants(home);
    this.#ofThread = ofThread;
    this.#record = record;
  }

  /** Says who allowed the action, if anyone has. */
  covering(action: Action): string | undefined {
    const keys = grantsFor(action).map(keyOf);
    const ofThread = this.#ofThread;
    const exactly = action.kind === "tool" && ofThread.has(keyOf(grantOf(action)));
    if (exactly || keys.every((key) => ofThread.has(key))) return "You allowed it for this thread.";
    if (action.kind !== "access" && action.kind !== "read") return undefined;
    const wanted: Access = action.kind === "read" ? { type: "read", path: action.path } : action.access;
    if (this.#ofRun.some((grant) => coversInRun(grant, wanted))) return "The command line allows it.";
    const always = this.#ofWorkspace().some((access) => keys.includes(accessKey(access)));
    return always ? "You allowed it for this workspace." : undefined;
  }

  /** The paths that may be read, with all that is in them and is not private. */
  readablePaths(): string[] {
    return this.grantedAccess().flatMap((access) => (access.type === "read" ? access.path : []));
  }

  grantedAccess(): Access[] {
    const ofThread = [...this.#ofThread.values()].flatMap((grant) => ("access" in grant ? grant.access : []));
    return [...ofThread, ...this.#ofRun, ...this.#ofWorkspace()];
  }

  allowInThread(action: Action): void {
    for (const grant of grantsFor(action)) if (!this.#ofThread.has(keyOf(grant))) this.#record(grant);
  }

  /** The same, but a tool is allowed only with this argument. */
  allowExactly(action: Action): void {
    if (action.kind === "tool") this.#record(grantOf(action));
    else this.allowInThread(action);
  }

  allowInWorkspace(access: Access): void {
    if (this.#ofWorkspace().some((each) => accessKey(each) === accessKey(access))) return;
    this.#saved.add({ workspace: this.#workspace, access });
  }

  /** Allows `access` for as long as `like` is allowed: in the workspace, in the thread, or no longer. */
  allowLike(access: Access, like: Access): void {
    if (this.#ofWorkspace().some((each) => accessKey(each) === accessKey(like))) this.allowInWorkspace(access);
    else if (this.#ofThread.has(accessKey(like))) this.#record({ access });
  }

  #ofWorkspace(): Access[] {
    return this.#saved.all().flatMap(({ workspace, access }) => (workspace === this.#workspace ? access : []));
  }
}

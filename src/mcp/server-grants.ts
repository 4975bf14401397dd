import { messageOf } from "../base/errors.ts";
import { decideAccess } from "../policy/command-policy.ts";
import { accessKey, Grants } from "../policy/grants.ts";
import type { WorkspaceScope } from "../policy/workspace-scope.ts";
import type { Access } from "../protocol/app/access.ts";
import type { ProcessListener } from "../sandbox/launch/launcher.ts";
import { UPDATE_CHECKS } from "../sandbox/network/addresses.ts";
import type { Answers } from "./answers.ts";
import type { Caller, Callers } from "./callers.ts";
import type { Definition } from "./definitions.ts";

/** Past this many, a server that reaches for more hosts and ports is scanning. */
const MAX_OPENINGS = 200;
/** No more than this many are offered in one question. */
const MAX_REFUSED = 10;

type Reply = Awaited<ReturnType<ProcessListener["reached"]>>;
const ALLOWED: Reply = { allowed: true };

/** What one server may reach from its sandbox. */
export class ServerGrants {
  /** What it reached for while nobody could be asked, by key. */
  readonly refused = new Map<string, Access>();
  readonly #definition: Definition;
  readonly #workspace: WorkspaceScope;
  readonly #answers: Answers;
  readonly #callers: Callers;
  /** Programs retry a connection, and each call should ask only once. */
  readonly #replies = new WeakMap<Caller, Map<string, Promise<Reply>>>();
  /** What a call has been allowed stays open between calls, since a page or a client goes on using it. */
  readonly #allowedToCalls = new Set<string>();

  constructor(definition: Definition, workspace: WorkspaceScope, answers: Answers, callers: Callers) {
    this.#definition = definition;
    this.#workspace = workspace;
    this.#answers = answers;
    this.#callers = callers;
  }

  /** What its sandbox shows: its own paths, and all that the workspace's commands may always read. */
  get paths(): Access[] {
    const reads = this.#grants()
      .readablePaths()
      .map((path): Access => ({ type: "read", path }));
    return [...reads, ...this.#own().filter(({ type }) => type === "folder")];
  }

  /** Those of `wanted` that nothing allows yet. */
  lacking(wanted: readonly Access[]): Access[] {
    const grants = this.#grants();
    const distinct = new Map(wanted.map((access) => [accessKey(access), access]));
    const own = new Set(this.#own().map(accessKey));
    // Commands' grants for caches and registries open nothing for a server.
    const isHeld = (access: Access): boolean =>
      access.type === "folder" || access.type === "registry"
        ? own.has(accessKey(access))
        : grants.covering({ kind: "access", access, command: "" }) !== undefined;
    return [...distinct.values()].filter((access) => !isHeld(access));
  }

  add(more: readonly Access[]): void {
    const known = new Set(this.#own().map(accessKey));
    const added = more.filter((access) => !known.has(accessKey(access)));
    if (added.length > 0) this.#save([...this.#own(), ...added]);
  }

  /** Call it once the server runs: whatever it reaches from then on is no registry. */
  closeRegistries(): void {
    if (!this.#own().some(isOpenRegistry)) return;
    this.#save(this.#own().map((grant) => (isOpenRegistry(grant) ? { ...grant, hosts: 0 } : grant)));
  }

  async reached(access: Access): Promise<Reply> {
    const key = accessKey(access);
    const { kind, why, always } = decideAccess(access, await this.#workspace.rules.current());
    if (kind !== "ask") return kind === "allow" ? ALLOWED : { allowed: false, why };
    // A `prompt` rule offers no "always", and outranks every grant.
    if (always && this.lacking([access]).length === 0) return ALLOWED;
    if (access.type === "network" && UPDATE_CHECKS.has(access.host))
      return { allowed: false, why: "A browser's update check is not asked about.", quiet: true };
    if (always && this.#takeAsRegistry(access)) return ALLOWED;
    try {
      const reply = await this.#callers.ask((caller) => this.#askThrough(caller, access));
      if (reply || this.#allowedToCalls.has(key)) return reply ?? ALLOWED;
    } catch (error) {
      return { allowed: false, why: messageOf(error) };
    }
    if (always && this.refused.size < MAX_REFUSED) this.refused.set(key, access);
    return { allowed: false, why: "It has no grant for that." };
  }

  #askThrough(caller: Caller, access: Access): Promise<Reply> {
    const key = accessKey(access);
    const replies = this.#replies.get(caller) ?? new Map<string, Promise<Reply>>();
    this.#replies.set(caller, replies);
    if (!replies.has(key) && replies.size >= MAX_OPENINGS)
      return Promise.resolve({ allowed: false, why: `A call may reach at most ${MAX_OPENINGS} hosts and ports.` });
    const ask = async (): Promise<Reply> => {
      await caller.effects.reach(access, async () => this.add([access]), caller.signal);
      this.#allowedToCalls.add(key);
      return ALLOWED;
    };
    const reply = replies.get(key) ?? ask();
    replies.set(key, reply);
    return reply;
  }

  /** A grant for a registry that nothing names goes to the first hosts that the server's launcher reaches. */
  #takeAsRegistry(access: Access): boolean {
    const own = this.#own();
    const registry = own.find(isOpenRegistry);
    if (!registry || access.type !== "network") return false;
    this.#save([...own.filter((grant) => grant !== registry), { ...registry, hosts: registry.hosts - 1 }, access]);
    return true;
  }

  #own(): Access[] {
    return this.#answers.rightsOf(this.#definition).grants;
  }

  #save(grants: Access[]): void {
    this.#answers.setRights(this.#definition, { grants });
  }

  #grants(): Grants {
    const { boundaries, runGrants } = this.#workspace;
    return new Grants(boundaries, new Map(), () => {}, [...runGrants, ...this.#own()]);
  }
}

function isOpenRegistry(grant: Access): grant is Extract<Access, { type: "registry" }> {
  return grant.type === "registry" && grant.hosts > 0;
}

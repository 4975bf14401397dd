import path from "node:path";
import * as z from "zod";
import { type ConfirmationKey, Confirmations } from "../policy/confirmations.ts";
import { Access } from "../protocol/app/access.ts";
import type { EntryOrigin } from "./config.ts";
import type { Definition } from "./definitions.ts";

const Answer = z.object({
  /** The person chose to leave the server out. */
  declined: z.boolean().default(false),
  /** The tools that they chose to allow always. */
  allowed: z.array(z.string()).default([]),
  /** What its sandbox opens, beside what the workspace's commands always get. */
  grants: z.array(Access).default([]),
  /** They let it out of the sandbox. */
  unconfined: z.boolean().default(false),
});
type Answer = z.infer<typeof Answer>;
export type Confirmation = Pick<Answer, "declined" | "allowed">;
export type Rights = Pick<Answer, "grants" | "unconfined">;

type Subject = Pick<Definition, "entry" | "folders" | "fingerprint">;

const NO_ANSWER = Answer.parse({});

/** An entry of a workspace or of another product was not written for Code Mode by the person. */
export const needsConfirming = ({ folder, product }: EntryOrigin): boolean => folder !== null || product !== undefined;

const confirmationKey = ({ entry: { source, name, folder }, fingerprint }: Subject): ConfirmationKey => ({
  source,
  name,
  folder: folder ?? undefined,
  fingerprint,
});

/** One entry runs other code in each workspace, so its rights hold in one. A workspace's entry has a single record. */
const rightsKey = (subject: Subject): ConfirmationKey => ({
  ...confirmationKey(subject),
  folder: subject.entry.folder ?? subject.folders[0],
});

/** What the person has said about servers. All of it ends when the entry runs another program or reaches another address. */
export class Answers {
  readonly #store: Confirmations<Answer>;

  constructor(home: string) {
    this.#store = new Confirmations(path.join(home, "mcp-confirmed"), Answer);
  }

  confirmationOf(subject: Subject): Confirmation | undefined {
    return needsConfirming(subject.entry) ? this.#store.find(confirmationKey(subject)) : undefined;
  }

  rightsOf(subject: Subject): Rights {
    return this.#store.find(rightsKey(subject)) ?? NO_ANSWER;
  }

  confirm(subject: Subject, change: Partial<Confirmation>): void {
    this.#amend(confirmationKey(subject), change);
  }

  setRights(subject: Subject, change: Partial<Rights>): void {
    // Saving would bring back a confirmation that has been withdrawn.
    if (!needsConfirming(subject.entry) || this.confirmationOf(subject)) this.#amend(rightsKey(subject), change);
  }

  withdraw(subject: Subject): void {
    this.#store.remove(confirmationKey(subject));
    this.#store.remove(rightsKey(subject));
  }

  #amend(key: ConfirmationKey, change: Partial<Answer>): void {
    this.#store.save(key, { ...NO_ANSWER, ...this.#store.find(key), ...change });
  }
}

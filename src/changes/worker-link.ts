import { join } from "node:path";
import { Worker } from "node:worker_threads";
import { CodeModeError, messageOf } from "../base/errors.ts";
import { getOrInsert } from "../base/maps.ts";
import { realPath } from "../os/paths.ts";
import { type Call, type Method, type Place, type Reply, WORKER_FILE } from "./workspace/calls.ts";
import type { Progress } from "./workspace/copying.ts";
import type { WorkspaceFiles } from "./workspace/workspace-files.ts";

export type InputOf<Name extends Method> = Parameters<WorkspaceFiles[Name]>[0];
export type ResultOf<Name extends Method> = Awaited<ReturnType<WorkspaceFiles[Name]>>;

interface Waiting extends PromiseWithResolvers<unknown> {
  showProgress: ((progress: Progress) => void) | undefined;
}

/** By script. One worker serves every workspace of the process. */
const links = new Map<string, WorkerLink>();

/** Calls the worker thread, which starts with the first call, and again after a crash. */
export class WorkerLink {
  readonly #script: string;
  readonly #waiting = new Map<number, Waiting>();
  #worker: Worker | undefined;
  #lastId = 0;

  private constructor(script: string) {
    this.#script = script;
  }

  static in(binDir: string): WorkerLink {
    const script = realPath(join(binDir, WORKER_FILE));
    return getOrInsert(links, script, () => new WorkerLink(script));
  }

  call<Name extends Method>(
    place: Place,
    method: Name,
    input: InputOf<Name>,
    showProgress?: (progress: Progress) => void,
  ): Promise<ResultOf<Name>> {
    const worker = (this.#worker ??= this.#start());
    const call: Call = { id: ++this.#lastId, place, method, input };
    const waiting = { ...Promise.withResolvers(), showProgress };
    this.#waiting.set(call.id, waiting);
    worker.ref();
    worker.postMessage(call);
    return waiting.promise as Promise<ResultOf<Name>>;
  }

  #start(): Worker {
    // Some versions of Node call their SQLite experimental, which is nothing that the person can act on.
    const worker = new Worker(this.#script, { execArgv: ["--no-warnings"] });
    worker.on("message", (reply: Reply) => {
      const waiting = this.#waiting.get(reply.id);
      if ("progress" in reply) return waiting?.showProgress?.(reply.progress);
      this.#waiting.delete(reply.id);
      if (this.#waiting.size === 0) worker.unref();
      if ("error" in reply) waiting?.reject(new CodeModeError(reply.error.code, reply.error.message));
      else waiting?.resolve(reply.result);
    });
    worker.on("error", (cause) => {
      this.#worker = undefined;
      const error = new CodeModeError("internal", `The worker that keeps copies failed: ${messageOf(cause)}`, {
        cause,
      });
      for (const { reject } of this.#waiting.values()) reject(error);
      this.#waiting.clear();
    });
    return worker;
  }
}

import type { Socket } from "node:net";
import type { Log } from "../base/log.ts";
import type { Boundaries } from "./boundaries.ts";
import type { Launch, ProcessListener, RunningProcess } from "./launch/launcher.ts";
import type { Permissions } from "./layout.ts";
import type { Endpoint } from "./network/addresses.ts";
import type { Resolver } from "./network/dial.ts";
import type { ProtectedNames } from "./planted/name-watch.ts";
import type { Scratch } from "./scratch.ts";

export interface BackendOptions {
  boundaries: Boundaries;
  scratch: Scratch;
  binDir: string;
  resolve: Resolver;
  log: Log;
}

export interface BackendListener extends ProcessListener {
  /** Called before the command runs, by a backend that cannot keep it from creating these. If it throws, nothing runs. */
  reserve(names: ProtectedNames): void;
}

/** One system's way to confine a thread's commands. */
export interface Backend {
  /** False once it has failed or been closed. The thread then starts another. */
  readonly usable: boolean;
  /** Await this before the first `launch`. It rejects if the backend failed to start. */
  readonly ready: Promise<void>;
  /** Does the slow part of a launch ahead of time, and runs nothing. */
  prepare?(command: Launch, permissions: Permissions): Promise<void>;
  launch(command: Launch, permissions: Permissions, listener: BackendListener): Promise<RunningProcess>;
  /** Connects to a server that one of its commands runs on this loopback address, if there is one. */
  connect?(endpoint: Endpoint): Promise<Socket | undefined>;
  /** Ends every command. The scratch folder stays, since the thread may start another backend. */
  close(): Promise<void>;
}

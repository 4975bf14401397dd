import * as z from "zod";

/** One thing that a grant lets a sandboxed command reach. Paths are absolute, with symbolic links resolved. */
export const Access = z.discriminatedUnion("type", [
  /** A host beyond this machine, on any port. Its name is in lower case, with no final dot. */
  z.object({ type: z.literal("network"), host: z.string(), protocol: z.enum(["http", "https", "socks5_tcp"]) }),
  /**
   * The first few hosts that an install connects to, where nothing names its package manager's registry. Those become
   * `network` grants. Once recorded, this one opens nothing, and only keeps the question from coming back.
   */
  z.object({ type: z.literal("registry"), manager: z.string(), hosts: z.int() }),
  /** A server on this machine's loopback that no command of the thread started. */
  z.object({ type: z.literal("port"), port: z.int() }),
  /** Reading a file or a folder outside the workspace. The private files in a folder stay hidden. */
  z.object({ type: z.literal("read"), path: z.string() }),
  /** Writing in a folder outside the workspace, such as a package cache. */
  z.object({ type: z.literal("folder"), path: z.string() }),
  /** Writing in a repository's git folder, but for its hooks and its configuration. */
  z.object({ type: z.literal("git"), path: z.string() }),
  /** Writing in a git folder, its hooks and configuration included. It is only ever granted for one command. */
  z.object({ type: z.literal("gitSettings"), path: z.string() }),
]);
export type Access = z.infer<typeof Access>;

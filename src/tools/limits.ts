import { Limiter } from "../base/limiter.ts";
import { MIB } from "../protocol/host/limits.ts";

/** The most text that one call reads, writes or returns. */
export const MAX_BYTES = 64 * MIB;
export const MAX_SIZE = `${MAX_BYTES / MIB} MiB`;

/** The most paths or matches that one call returns. */
export const MAX_ROWS = 500_000;

// These are shared by every thread, as the process's file descriptors are.
export const openFiles = new Limiter(32);
export const searches = new Limiter(4);
export const fetches = new Limiter(64);
export const commands = new Limiter(256);

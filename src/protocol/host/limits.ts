export const MIB = 1024 * 1024;

/** What a host allows. Sizes are UTF-8 bytes of JSON text, unless the name says otherwise. */
export const HOST_LIMITS = {
  sourceBytes: 16 * MIB,
  cellMemoryBytes: 512 * MIB,
  runnerMemoryBytes: 4096 * MIB,
  /** In one `Map` or `Set` of a cell. */
  collectionEntries: 4_000_000,
  /** The same where the keys are strings, which take twice as long to add. */
  stringCollectionEntries: 2_000_000,
  /** Output and notifications together, over a cell's whole life. */
  cellOutputBytes: 32 * MIB,
  cellOutputItems: 200_000,
  cellNotifications: 10_000,
  /** Output that no watcher has taken yet, over all sessions. */
  hostUnreadBytes: 512 * MIB,
  cellTimers: 100_000,
  /** A session's calls past this many are queued. A client may ask for up to `mostOpenCalls`. */
  openCalls: 1024,
  mostOpenCalls: 4096,
  /** Each cell may have this many open even while its session is at the default limit. */
  assuredCellCalls: 32,
  /** A cell's further calls also wait while the inputs of its open ones are longer than this. */
  openInputChars: 64 * MIB,
  cellWaitingCalls: 200_000,
  callInputBytes: 60 * MIB,
  callResultBytes: 64 * MIB,
  storeKeyChars: 4096,
  storeValueBytes: 128 * MIB,
  storeKeys: 100_000,
  sessionStoreBytes: 256 * MIB,
  hostStoreBytes: 1024 * MIB,
  sessionCells: 256,
  sessionKeptResults: 256,
  hostCells: 1024,
  hostSessions: 1024,
  hostConnections: 1024,
  /** Open gRPC requests on one connection. Further ones wait on the client's side. */
  peerRequests: 8192,
  /** The largest result, and room to spare. */
  grpcMessageBytes: 65 * MIB,
  /** Requests that have begun to arrive and are not yet served, on one connection and on all. */
  peerArrivingBytes: 512 * MIB,
  hostArrivingBytes: 2048 * MIB,
  /** JSON-RPC messages that wait to be handled. Past it, or past `peerArrivingBytes` of them, the link is dropped. */
  peerQueuedMessages: 100_000,
  /** What a connection has been sent and has not read: room for a full store, escaped. Past it, it is dropped. */
  peerBacklogBytes: 512 * MIB,
  /** One JSON-RPC message: the largest result, with every character escaped, and room to spare. */
  messageChars: 144 * MIB,
} as const;

/** HTTP/2's default of 64 KiB would cap a link with a 50 ms round trip at about 1 MB/s. */
export const FLOW_WINDOW_BYTES: number = 4 * MIB;

export function mebibytes(bytes: number): string {
  return `${Math.ceil(bytes / MIB)} MiB`;
}

export const SOURCE_TOO_LARGE: string = `The cell is over the source limit of ${mebibytes(HOST_LIMITS.sourceBytes)}. Read large data with a tool.`;

export const RESULT_TOO_LARGE: string = `The tool ran, but its result is over the limit of ${mebibytes(HOST_LIMITS.callResultBytes)}. Ask for less at a time.`;

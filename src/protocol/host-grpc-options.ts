import { HOST_LIMITS, MIB } from "./host-limits.ts";

/** HTTP/2's default of 64 KiB would cap a link with a 50 ms round trip at about 1 MB/s. */
export const FLOW_WINDOW_BYTES = 4 * MIB;

/** For grpc-js, on both ends. */
export const GRPC_OPTIONS = {
  "grpc.max_receive_message_length": HOST_LIMITS.callResultBytes + MIB,
  "grpc.enable_channelz": 0,
} as const;

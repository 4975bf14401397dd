// Loaded on demand, as a bundle of its own. It shares no class with the rest of the owner, such as CodeModeError.
import type { Socket } from "node:net";
import { create, fromBinary, toBinary } from "@bufbuild/protobuf";
import type { DescMessage, DescMethod, MessageInitShape, MessageShape } from "@bufbuild/protobuf";
import { CallCredentials, ChannelCredentials, Client, type experimental, Metadata } from "@grpc/grpc-js";
import { FLOW_WINDOW_BYTES, HOST_LIMITS } from "../../protocol/host/limits.ts";
import { CodeModeHost } from "../../protocol/host/proto/codex_pb.ts";
import { LiveHost } from "../../protocol/host/proto/live_pb.ts";

type Method<Input, Output> = Omit<DescMethod, "input" | "output"> & { input: Input; output: Output };

export interface ChannelOptions {
  /** `HOST:PORT`. */
  authority: string;
  encrypted: boolean;
  token: string | undefined;
  /** Receives the channel's one TCP connection, and returns the socket to use: the same one, or TLS over it. */
  adopt(socket: Socket): Promise<Socket>;
}

/** grpc-js has no option against reconnecting, but it asks its credentials before each connection. */
class OneConnection extends ChannelCredentials {
  readonly #options: ChannelOptions;
  #used = false;

  constructor(options: ChannelOptions) {
    super();
    this.#options = options;
  }

  _isSecure(): boolean {
    return this.#options.encrypted;
  }

  _equals(other: ChannelCredentials): boolean {
    return other === this;
  }

  _createSecureConnector(): experimental.SecureConnector {
    const refuseSecond = (): void => {
      if (this.#used) throw new Error("The connection has ended.");
    };
    return {
      waitForReady: async () => refuseSecond(),
      connect: async (socket) => {
        refuseSecond();
        this.#used = true;
        return { socket: await this.#options.adopt(socket), secure: this.#options.encrypted };
      },
      getCallCredentials: () => CallCredentials.createEmpty(),
      destroy() {},
    };
  }
}

const pathOf = ({ parent, name }: Pick<DescMethod, "parent" | "name">): string => `/${parent.typeName}/${name}`;

function codecOf<Input extends DescMessage, Output extends DescMessage>({
  input,
  output,
}: Method<Input, Output>): [(request: MessageInitShape<Input>) => Buffer, (bytes: Buffer) => MessageShape<Output>] {
  const encode = (request: MessageInitShape<Input>): Buffer => {
    const { buffer, byteOffset, length } = toBinary(input, create(input, request));
    return Buffer.from(buffer, byteOffset, length);
  };
  return [encode, (bytes) => fromBinary(output, bytes, { readUnknownFields: false })];
}

/** Calls over one connection that is never made again. Each is sent once, and rejects with `code` and `details`. */
export class GrpcChannel {
  readonly codex = CodeModeHost.method;
  readonly live = LiveHost.method;
  readonly #client: Client;
  readonly #metadata = new Metadata();

  constructor(options: ChannelOptions) {
    if (options.token) this.#metadata.set("authorization", `Bearer ${options.token}`);
    this.#client = new Client(`dns:${options.authority}`, new OneConnection(options), {
      "grpc.max_receive_message_length": HOST_LIMITS.grpcMessageBytes,
      "grpc.enable_channelz": 0,
      "grpc.enable_retries": 0,
      "grpc.enable_http_proxy": 0,
      "grpc.service_config_disable_resolution": 1,
      "grpc.use_local_subchannel_pool": 1,
      "grpc-node.flow_control_window": FLOW_WINDOW_BYTES,
    });
  }

  unary<Input extends DescMessage, Output extends DescMessage>(
    method: Method<Input, Output>,
    request: MessageInitShape<Input>,
  ): Promise<MessageShape<Output>> {
    return new Promise((resolve, reject) => {
      this.#client.makeUnaryRequest(pathOf(method), ...codecOf(method), request, this.#metadata, (error, response) =>
        response ? resolve(response) : reject(error),
      );
    });
  }

  /** Resolves when the stream ends with status OK. If `received` throws, the call is cancelled and rejects with that. */
  stream<Input extends DescMessage, Output extends DescMessage>(
    method: Method<Input, Output>,
    request: MessageInitShape<Input>,
    received: (message: MessageShape<Output>) => void,
    began?: () => void,
  ): Promise<void> {
    return new Promise((resolve, reject) => {
      const call = this.#client.makeServerStreamRequest(pathOf(method), ...codecOf(method), request, this.#metadata);
      call.on("metadata", () => began?.());
      call.on("error", reject).on("end", resolve);
      call.on("data", (message: MessageShape<Output>) => {
        try {
          received(message);
        } catch (error) {
          reject(error);
          call.cancel();
        }
      });
    });
  }

  close(): void {
    this.#client.close();
  }
}

import { String, TypeError } from "../intrinsics.ts";
import { type DecoderOptions, service } from "./service.ts";

/** A copy of just the bytes in view, because a view crosses to the runner with its whole buffer. */
function bytesOf(input: unknown): Uint8Array {
  if (ArrayBuffer.isView(input)) return new Uint8Array(input.buffer, input.byteOffset, input.byteLength).slice();
  if (input instanceof ArrayBuffer) return new Uint8Array(input);
  throw new TypeError("TextDecoder decodes an ArrayBuffer, a typed array or a DataView.");
}

export function makeEncodingGlobals(): Record<"TextEncoder" | "TextDecoder", unknown> {
  let lastDecoder = 0;

  class TextEncoder {
    get encoding(): string {
      return "utf-8";
    }

    encode(text: unknown = ""): Uint8Array {
      return service("encode", String(text));
    }

    encodeInto(text: unknown, destination: unknown): { read: number; written: number } {
      if (!(destination instanceof Uint8Array)) throw new TypeError("encodeInto writes to a Uint8Array.");
      const { read, bytes } = service("encodeInto", String(text), destination.length);
      destination.set(bytes);
      return { read, written: bytes.length };
    }
  }

  class TextDecoder {
    readonly #id = ++lastDecoder;
    readonly #options: DecoderOptions;

    constructor(label: unknown = "utf-8", options?: Partial<DecoderOptions> | null) {
      const encoding = label === "utf-8" ? label : service("encodingOf", String(label));
      this.#options = { encoding, fatal: Boolean(options?.fatal), ignoreBOM: Boolean(options?.ignoreBOM) };
    }

    get encoding(): string {
      return this.#options.encoding;
    }

    get fatal(): boolean {
      return this.#options.fatal;
    }

    get ignoreBOM(): boolean {
      return this.#options.ignoreBOM;
    }

    decode(input: unknown = new Uint8Array(), options?: { stream?: unknown } | null): string {
      return service("decode", this.#id, this.#options, bytesOf(input), Boolean(options?.stream));
    }
  }

  return { TextEncoder, TextDecoder };
}

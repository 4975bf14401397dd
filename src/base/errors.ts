import * as z from "zod";

// The schemas are marked as pure so that the sandbox's helper, which a thread's first command waits for, has no zod.
export const ErrorCode = /* @__PURE__ */ z.enum([
  "invalid_input",
  "not_found",
  "conflict",
  "limit_exceeded",
  "overloaded",
  "cancelled",
  "internal",

  "denied",
  "tool_failed",
  "outcome_unknown",

  "host_unavailable",
  "host_lost",
  "stale_generation",

  "no_model",
  "model_auth",
  "model_failed",
  "over_budget",

  "thread_locked",
  "journal_failed",
]);
export type ErrorCode = z.infer<typeof ErrorCode>;

/** An error as it crosses a wire or rests in a journal. */
export const Failure = /* @__PURE__ */ z.object({ code: ErrorCode, message: /* @__PURE__ */ z.string() });
export type Failure = z.infer<typeof Failure>;

/** The message names the cause and the remedy. Code branches on `code`, never on the text. */
export class CodeModeError extends Error {
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

export const invalid = (message: string): CodeModeError => new CodeModeError("invalid_input", message);

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The code of a failed system call, such as `ENOENT`. */
export function codeOf(error: unknown): string | undefined {
  return (error as { code?: string } | undefined)?.code;
}

/** The result of `action`, or undefined if it throws. */
export function attempt<Result>(action: () => Result): Result | undefined {
  try {
    return action();
  } catch {
    return undefined;
  }
}

/** A listener or a `.catch` for what needs no handling. */
export const ignore = (): void => {};

export function failureOf(error: unknown, fallback: ErrorCode = "internal"): Failure {
  return { code: error instanceof CodeModeError ? error.code : fallback, message: messageOf(error) };
}

/** zod says "received undefined", which a small model does not connect with a field that it left out. */
const describeMissing: z.core.$ZodErrorMap = (issue) =>
  issue.code === "invalid_type" && issue.input === undefined ? `missing (${issue.expected})` : undefined;

/** Parses outside input, or throws an `invalid_input` error that names each bad field of `subject`. */
export function parseInput<Schema extends z.ZodType>(
  schema: Schema,
  input: unknown,
  subject: string,
): z.output<Schema> {
  const result = schema.safeParse(input, { error: describeMissing });
  if (result.success) return result.data;
  const problems = result.error.issues.map(({ path, message }) =>
    path.length > 0 ? `${path.map(String).join(".")}: ${message}` : message,
  );
  throw invalid(`Invalid ${subject}. ${problems.slice(0, 5).join("; ")}`);
}

/** Undefined for text that is not JSON of this shape. */
export function parseJson<Value>(schema: z.ZodType<Value>, text: string): Value | undefined {
  return attempt(() => schema.parse(JSON.parse(text)));
}

/** Diagnostics for the person. Never pass it keys, prompts, file contents or command output. */
export interface Log {
  info(message: string): void;
  warn(message: string): void;
  error(message: string): void;
}

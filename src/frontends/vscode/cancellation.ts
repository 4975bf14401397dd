import * as vscode from "vscode";

/** Runs one of VS Code's calls with a token that the signal cancels. */
export async function withToken<Result>(
  signal: AbortSignal | undefined,
  call: (token: vscode.CancellationToken) => Thenable<Result>,
): Promise<Result> {
  const cancellation = new vscode.CancellationTokenSource();
  const cancel = (): void => cancellation.cancel();
  if (signal?.aborted) cancel();
  signal?.addEventListener("abort", cancel);
  try {
    return await call(cancellation.token);
  } finally {
    signal?.removeEventListener("abort", cancel);
    cancellation.dispose();
  }
}

/** Runs our own work with a signal that VS Code's token aborts. */
export async function withSignal<Result>(
  token: vscode.CancellationToken,
  run: (signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  const controller = new AbortController();
  if (token.isCancellationRequested) controller.abort();
  const listener = token.onCancellationRequested(() => controller.abort());
  try {
    return await run(controller.signal);
  } finally {
    listener.dispose();
  }
}

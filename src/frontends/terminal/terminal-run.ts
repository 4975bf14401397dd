import type { AppClient } from "../../protocol/app/client.ts";
import type { ChosenModel } from "./chosen-model.ts";
import type { Invocation } from "./command-line.ts";

/** One run of `code-mode`, as its commands see it. */
export interface TerminalRun {
  invocation: Invocation;
  client: AppClient;
  model: ChosenModel;
  /** Runs however the command ends, also on Ctrl+C, while the owner is still open. The last to be added runs first. */
  beforeExit: AsyncDisposableStack;
}

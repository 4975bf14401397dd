import { expect, test } from "vitest";
import { parseCommandLine } from "../../../src/frontends/terminal/command-line.ts";

test.each([
  [[], /Give a command/],
  [["walk"], /no command walk/],
  [["run"], /Give a file/],
  [["run", "--json", "-"], /option of exec/],
  [["run", "--approvals", "always", "-"], /approvals.*on-request/],
  [["exec", "Hello"], /--model/],
  [["exec", "--model", "openai/x", "--resume", "1234abcd", "Hello"], /not a thread's id/],
  [["app-server", "--listen", "ws://localhost:0"], /Cannot listen/],
  [["app-server", "--listen", "ws://0.0.0.0:0"], /unencrypted/],
  [["exec", "--model", "openai/x", "--base-url", "localhost:1", "Hello"], /base-url/],
  [["app-server", "--base-url", "http://127.0.0.1:1"], /--model/],
  [["exec", "--model", "openai/x", " "], /Give a prompt/],
  [["run", "--pass-env", "KEY=value", "-"], /--pass-env: .*no value/],
  [["run", "-", "-"], /only once/],
  [["policy", "list"], /no command policy list/],
])("%j is bad usage", (args, cause) => {
  expect(() => parseCommandLine(args, { environment: {}, hasTerminal: false })).toThrow(cause);
});

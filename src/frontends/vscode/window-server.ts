import * as vscode from "vscode";
import type { Log } from "../../base/log.ts";
import type { AppServer } from "../../server/app-server.ts";
import {
  attachCommand,
  type AttachTarget,
  listenWebSocket,
  makeToken,
  TOKEN_VARIABLE,
  type WebSocketListener,
} from "../../server/websocket.ts";
import { showStatus } from "./messages.ts";
import { pickOne } from "./quick-input.ts";

interface Serving extends WebSocketListener {
  token: string;
}

/** Serves this window's threads on loopback while the person wants it. The token is kept in memory alone. */
export class WindowServer implements vscode.Disposable {
  readonly #server: AppServer;
  readonly #log: Log;
  #serving: Promise<Serving> | undefined;

  constructor(server: AppServer, log: Log) {
    this.#server = server;
    this.#log = log;
  }

  /** Starts serving if need be, and offers the ways to attach Codex to `target`. */
  async serve(target: AttachTarget): Promise<void> {
    const serving = (this.#serving ??= this.#start());
    const { url, token } = await serving.catch((error: unknown) => {
      this.#serving = undefined;
      throw error;
    });
    const command = attachCommand(url, target);
    const { clipboard } = vscode.env;
    const choices = [
      { label: "Attach Codex in a New Terminal", detail: command, run: () => openTerminal(command, token) },
      { label: "Copy the Command", run: () => clipboard.writeText(command) },
      { label: "Copy the Token", description: `for ${TOKEN_VARIABLE}`, run: () => clipboard.writeText(token) },
      { label: "Stop Serving", run: () => this.stop() },
    ];
    const choice = await pickOne(choices, { title: `This window's threads are served on ${url}` });
    if (this.#serving === serving) await choice?.run();
  }

  stop(): void {
    showStatus(this.#serving ? "this window's threads are no longer served." : "this window's threads are not served.");
    this.dispose();
  }

  dispose(): void {
    // A failure to start has been reported by `serve`.
    this.#serving?.then((listener) => listener.close()).catch(() => {});
    this.#serving = undefined;
  }

  async #start(): Promise<Serving> {
    const token = makeToken();
    const listener = await listenWebSocket(this.#server, { hostname: "127.0.0.1", port: 0, token, log: this.#log });
    const status = vscode.window.createStatusBarItem("codeMode.serving", vscode.StatusBarAlignment.Right);
    status.name = "Code Mode Server";
    status.text = "$(radio-tower) Code Mode";
    status.tooltip = `This window's threads are served on ${listener.url}`;
    status.command = "codeMode.serveThreads";
    status.show();
    const close = (): void => {
      status.dispose();
      listener.close();
    };
    return { url: listener.url, token, close };
  }
}

function openTerminal(command: string, token: string): void {
  // The editor would save the environment of a terminal that is not transient, to bring it back after a restart.
  const terminal = vscode.window.createTerminal({ name: "Codex", env: { [TOKEN_VARIABLE]: token }, isTransient: true });
  terminal.show();
  terminal.sendText(command);
}

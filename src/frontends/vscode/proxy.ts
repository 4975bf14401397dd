import * as vscode from "vscode";
import * as z from "zod";
import { setEditorProxy } from "../../os/proxy-variables.ts";

/** Has commands use the proxy of the user's settings. A workspace's is never read, since it would pick an endpoint. */
export function followProxySettings(): vscode.Disposable {
  function read(): void {
    const value = (name: string): unknown => vscode.workspace.getConfiguration("http").inspect(name)?.globalValue;
    const proxy = value("proxySupport") === "off" ? "" : z.string().trim().catch("").parse(value("proxy"));
    setEditorProxy(proxy, z.array(z.string()).catch([]).parse(value("noProxy")));
  }
  read();
  return vscode.workspace.onDidChangeConfiguration((event) => event.affectsConfiguration("http") && read());
}

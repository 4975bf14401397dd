import { type ExtensionContext, Standby } from "./frontends/vscode/standby.ts";

let standby: Standby | undefined;

export function activate(context: ExtensionContext): void {
  standby = new Standby(context);
}

export async function deactivate(): Promise<void> {
  await standby?.close();
}

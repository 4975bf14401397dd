import { type ExtensionContext, LazyExtension } from "./frontends/vscode/lazy-extension.ts";

let extension: LazyExtension | undefined;

export function activate(context: ExtensionContext): void {
  extension = new LazyExtension(context);
}

export async function deactivate(): Promise<void> {
  await extension?.close();
}

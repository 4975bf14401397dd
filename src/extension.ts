import { codeModeHome } from "./agent/home.ts";
import { Editor, type ExtensionContext } from "./editor/editor.ts";
import { AppServer } from "./server/app-server.ts";

let server: AppServer | undefined;

export async function activate(context: ExtensionContext): Promise<void> {
  const editor = new Editor(context);
  server = new AppServer({
    home: codeModeHome(),
    binDir: context.asAbsolutePath("dist/bin"),
    settings: () => editor.settings.current,
    resolveModel: editor.resolveModel,
    remote: editor.remote,
    isTrusted: editor.isTrusted,
    hidden: editor.ownData,
    buffers: editor.buffers,
    extraTools: editor.tools.all,
    toolSources: [editor.extensionTools],
    mcp: editor.mcp,
    workspaceFolders: editor.folders,
    log: editor.log,
  });
  await editor.attach(server);
}

export async function deactivate(): Promise<void> {
  await server?.close();
}

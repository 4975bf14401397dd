// Regenerates the TypeScript beside the .proto files, with no network: npm run proto
import { execFileSync } from "node:child_process";
import path from "node:path";

const FOLDER = "src/protocol/host/proto";

const program = (file: string): string => path.resolve("node_modules", file);
const plugin = {
  local: [process.execPath, program("@bufbuild/protoc-gen-es/bin/protoc-gen-es")],
  out: FOLDER,
  opt: ["target=ts", "import_extension=ts", "erasable_syntax=true"],
};
const template = JSON.stringify({ version: "v2", plugins: [plugin] });
execFileSync(process.execPath, [program("@bufbuild/buf/bin/buf"), "generate", FOLDER, "--template", template], {
  stdio: "inherit",
});

// The entry point of a sandbox's helper process. It runs in the sandbox's network namespace but outside its PID
// namespace, so commands cannot see it. Its heap is small, which makes spawning them quick. It ends them and itself when
// the owner's channel closes.
import { closeSync, readFileSync } from "node:fs";
import { attempt } from "../../base/errors.ts";
import { entriesOf } from "../../os/files.ts";
import { connectTo, splice } from "../network/sockets.ts";
import { type HelperCalls, openChannel, type OwnerCalls } from "./channel.ts";
import { CommandRunner } from "./command-runner.ts";
import { ProcessNamespace } from "./process-namespace.ts";

const O_CLOEXEC = 0o2000000;

/** No command may get a descriptor that we inherited from the owner, such as an unconfined command's terminal. */
function closeInherited(): void {
  for (const descriptor of entriesOf("/proc/self/fd").map(Number)) {
    const flags = /^flags:\s*(\d+)/m.exec(
      attempt(() => readFileSync(`/proc/self/fdinfo/${descriptor}`, "latin1")) ?? "",
    );
    if (descriptor > 2 && flags?.[1] && (parseInt(flags[1], 8) & O_CLOEXEC) === 0) closeSync(descriptor);
  }
}

let commands: CommandRunner;
let namespace: ProcessNamespace | undefined;

/** With no owner, nothing watches the protected names. So commands that still run get no time to clean up. */
async function leave(): Promise<void> {
  await namespace?.end().then(() => commands.stopAll());
  process.exit();
}

closeInherited();
const owner = openChannel<HelperCalls, OwnerCalls>(process, {
  async setUp(setup) {
    namespace = await ProcessNamespace.create([setup.bwrap]);
    commands = new CommandRunner(setup, namespace, owner);
    void namespace.ended.then(leave);
  },
  prepare: ({ command, permissions }) => commands.prepare(command, permissions),
  launch: ({ id, command, permissions }) => commands.launch(id, command, permissions),
  write: ({ id, text }) => commands.write(id, text),
  stop: ({ id }) => commands.stop(id),
  connectIn: ({ endpoint, socket }) =>
    connectTo([endpoint.host], endpoint.port).then(
      (server) => splice(socket, server),
      () => void socket.destroy(),
    ),
  publishNow: () => commands.loopback.publishServers(),
  close: () => commands.stopAll(),
});
process.on("disconnect", () => void leave()).on("SIGTERM", () => void leave());

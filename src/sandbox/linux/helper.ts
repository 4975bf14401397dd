// The entry point of a thread's helper process. It runs in the thread's network namespace but outside the commands' PID
// namespaces, so they cannot see it. Its heap is small, which makes spawning them quick. It ends them and itself when
// the owner's channel closes.
import { closeSync, readFileSync } from "node:fs";
import { attempt } from "../../base/errors.ts";
import { entriesOf } from "../../os/files.ts";
import { connectTo, splice } from "../network/sockets.ts";
import { removeScratch, type Scratch } from "../scratch.ts";
import { type HelperCalls, openChannel, type OwnerCalls } from "./channel.ts";
import { type CommandRunner, commandRunner } from "./command-runner.ts";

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
let scratch: Scratch | undefined;

async function leave(): Promise<void> {
  if (scratch) await commands.stopAll().then(() => scratch && removeScratch(scratch));
  process.exit();
}

closeInherited();
const owner = openChannel<HelperCalls, OwnerCalls>(process, {
  setUp(setup) {
    commands = commandRunner(setup, owner);
    scratch = setup.scratch;
  },
  launch: ({ id, command, permissions }) => commands.launch(id, command, permissions),
  write: ({ id, text }) => commands.write(id, text),
  stop: ({ id }) => commands.stop(id),
  connectIn: ({ endpoint, socket }) =>
    connectTo([endpoint.host], endpoint.port).then(
      (server) => splice(socket, server),
      () => void socket.destroy(),
    ),
  close: () => commands.stopAll().then(() => void (scratch = undefined)),
});
process.on("disconnect", () => void leave()).on("SIGTERM", () => void leave());

import { RUNNER_FLAG } from "./runner-messages.ts";

// One executable plays both parts. Each loads only its own code, which keeps a runner small and quick to start.
async function main(args: string[]): Promise<void> {
  if (args[0] === RUNNER_FLAG) (await import("./runner/runner.ts")).serveSupervisor();
  else await (await import("./supervisor.ts")).supervise(args);
}

main(process.argv.slice(2)).catch((error: unknown) => {
  console.error(`code-mode-host: ${error instanceof Error ? error.message : String(error)}`);
  process.exit(1);
});

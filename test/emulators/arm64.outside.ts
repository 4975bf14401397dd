import { expect, test, vi } from "vitest";
import { startQemu } from "./qemu.ts";
import { nameLimits, succeeded, testFirstDay, useEmulator } from "./scenarios.ts";

vi.setConfig({ testTimeout: 300_000, hookTimeout: 60_000 });
const workspace = useEmulator(startQemu);

testFirstDay(workspace, "linux-arm64");

test("a command gets a terminal", async () => {
  const source = 'text((await tools.exec_command({ cmd: "test -t 0 && echo terminal", tty: true })).output.trim())';
  expect(await workspace().run(source, "--sandbox", "danger-full-access")).toEqual(succeeded("terminal\n"));
});

nameLimits("qemu", {
  "the sandbox": "Its seccomp filter for arm64 refuses this kernel's x64 system calls, so commands ran without it.",
  "the editor": "The terminal command drove the programs of the VSIX.",
});

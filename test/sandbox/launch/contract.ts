import { randomInt } from "node:crypto";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import type { Launcher } from "../../../src/sandbox/launch/launcher.ts";
import { eventually, processesWith, start } from "./support.ts";

/** A sleep that the process table tells from any other. */
export const uniqueSleep = () => `sleep 60.${randomInt(1e9)}`;

/** What every launcher promises. */
export function launcherContract(open: () => AsyncDisposable & { launcher: Launcher; cwd: string }) {
  test.for([
    ["echo 1; echo 2 >&2; echo 3 > /dev/stdout; echo 4 > /dev/stderr; cat; exit 7", "1\n2\n3\n4\n", 7],
    ["printf '\\342\\202'; sleep 0.1; printf '\\254 \\377'", "€ \ufffd", 0],
    ["printf 'a\\036'; sleep 0.1; printf 'b\\036\\342'", "a\x1eb\x1e\ufffd", 0],
    ["echo a; kill -KILL $$", "a\n", 137],
    ["echo a; trap '' TERM; kill 0; exit 3", "a\n", 3],
    ["echo a; exec >&- 2>&-; sleep 0.1; exit 4", "a\n", 4],
    ["echo 'a\n\\b' \"it's ā€\"", "a\n\\b it's ā€\n", 0],
    ["yes | head -1; [[ -t 0 ]]", "y\n", 1],
  ] as const)("on pipes: %s", async ([script, output, code]) => {
    await using place = open();
    const command = await start(place.launcher, script, place);
    expect(await command.result).toMatchObject({ output, code });
    await command.gone;
  });

  test("stdin arrives exactly, whatever it holds, and stdout can be had apart from stderr", async () => {
    await using place = open();
    const stdin = `'; echo no #\\c\\n %s $(id) \x007 €\r\n${"a line\n".repeat(50_000)}end`;
    const script =
      "echo warn > /dev/stderr; cat /dev/stdin; ls /dev/fd/4 2>/dev/null; sleep 60 & echo late >&2; exit 3";
    const command = await start(place.launcher, script, { ...place, stdin, splitsStreams: true });
    expect((await command.result).code).toBe(3);
    expect([command.streams.stdout === stdin, command.streams.stderr]).toEqual([true, "warn\nlate\n"]);
    await command.stop();
    expect(await (await start(place.launcher, "exit 4", { ...place, stdin })).result).toMatchObject({
      code: 4,
      output: "",
    });
  });

  test("a terminal takes input, and Ctrl+C reaches a program that handles it", async () => {
    await using place = open();
    const script = `trap 'echo caught; read -r name </dev/tty; echo "hello $name"; exit 5' INT
      stty size; echo ready; while :; do sleep 0.05; done`;
    const command = await start(place.launcher, script, { ...place, tty: true });
    await command.printed(/30 120\r\nready/);
    command.write("\x03");
    await command.printed(/caught/);
    command.write("wörld\n");
    expect(await command.result).toMatchObject({ code: 5, output: expect.stringMatching(/hello wörld\r\n$/) });
    await command.gone;
  });

  test("a terminal loses nothing of a long input or of a quick exit's output", async () => {
    await using place = open();
    const command = await start(place.launcher, "stty -echo; echo ready; wc -l; seq 20000", { ...place, tty: true });
    await command.printed(/ready/);
    command.write(`${"a line of input\n".repeat(5000)}\x04`);
    expect((await command.result).output).toMatch(/^ready\r\n *5000\r\n1\r\n.*\n20000\r\n$/s);
  });

  test("no command inherits another's terminal, or any other open file", async () => {
    await using place = open();
    const other = await start(place.launcher, "cat", { ...place, tty: true });
    const { output } = await (await start(place.launcher, "ls -l /dev/fd/", place)).result;
    expect(output.split("\n").filter((line) => / -> (?!pipe:|\/dev\/null|\/proc\/)/.test(line))).toEqual([]);
    await other.stop();
  });

  test.for([false, true])("stop ends the shell and its children, after they clean up (tty: %s)", async (tty) => {
    await using place = open();
    const sleep = uniqueSleep();
    const script = `trap 'touch cleaned' EXIT; ${`(${sleep}; touch marker) & `.repeat(20)}(trap '' TERM HUP; ${sleep}) & echo ready; wait`;
    const command = await start(place.launcher, script, { ...place, tty });
    await command.printed(/ready/);
    await command.stop();
    expect(await command.exited).toBeGreaterThan(128);
    await eventually(() => processesWith(sleep)).toEqual([]);
    expect(["cleaned", "marker"].filter((name) => existsSync(join(place.cwd, name)))).toEqual(["cleaned"]);
  });

  test("a command is gone only when its background children are", async () => {
    await using place = open();
    const script = "(until [ -e go ]; do sleep 0.05; done; touch late) >/dev/null 2>&1 & echo done";
    const command = await start(place.launcher, script, place);
    expect(await command.result).toMatchObject({ output: "done\n", code: 0 });
    await start(place.launcher, "sleep 0.5; touch go", place);
    await command.gone;
    expect(existsSync(join(place.cwd, "late"))).toBe(true);
  });

  test("a folder that does not exist rejects the launch", async () => {
    await using place = open();
    await expect(start(place.launcher, "true", { cwd: join(place.cwd, "nowhere") })).rejects.toThrow(/ENOENT|No such/);
  });
}

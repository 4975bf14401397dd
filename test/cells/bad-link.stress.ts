import { readFileSync } from "node:fs";
import path from "node:path";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { type Fault, startBadLink } from "../support/bad-link.ts";
import { ASK, scratchFolders, startOwner } from "../support/owner.ts";
import { startRemoteHost } from "../support/remote-host.ts";

const RUNS = 200;
const LANES = 8;
const LINES = 4;

const append = (file: string, line: string) => `await tools.exec_command({ cmd: "echo " + ${line} + " >> ${file}" })`;
const linesOf = (file: string) => readFileSync(file, { encoding: "utf8", flag: "a+" }).split("\n").slice(0, -1);

/** An owner that reaches the host through a proxy of its own, and notices a stall quickly. */
async function ownerBehindProxy(hostUrl: string, settings, timeoutMs: number) {
  const link = await startBadLink(hostUrl);
  const timing = { heartbeat: { intervalMs: timeoutMs / 4, timeoutMs }, connectTimeoutMs: timeoutMs * 3 };
  const remote = { confirm: async () => true, token: async () => undefined, ...timing };
  return { link, owner: await startOwner({ "host.url": link.url, ...settings }, scratchFolders(), { remote }) };
}

describe.each(["ws", "grpc"] as const)("over %s", (scheme) => {
  test(`through cuts, stalls and delays, ${RUNS} runs never write a line twice, never hang, and account for every line`, async () => {
    await using host = await startRemoteHost(scheme);
    const fault = fc.oneof(fc.constant<Fault>("cut"), fc.constant<Fault>("stall"), fc.record({ delayMs: fc.nat(150) }));
    // Each fault strikes at one chunk of a run: in the handshake, the restore, the cell, a call, an answer or the commit.
    const plans = await fc.sample(fc.record({ fault, atChunk: fc.nat(24) }), { seed: 1, numRuns: RUNS });
    const endings = new Set<string>();

    async function lane() {
      const { link, owner } = await ownerBehindProxy(host.url, { sandbox: "danger-full-access" }, 1000);
      const thread = await owner.newThread();
      let completed = 0;
      for (let plan = plans.pop(); plan; plan = plans.pop()) {
        const file = `run-${plans.length}`;
        let chunks = 0;
        link.plan = () => (chunks++ === plan.atChunk ? plan.fault : undefined);
        const cell = await thread.run(`for (let n = 1; n <= ${LINES}; n++) ${append(file, "n")};
          const before = load("completed") ?? 0; text(before); store("completed", before + 1)`);

        const lines = linesOf(path.join(owner.cwd, file));
        const calls = thread.items("commandExecution").filter(({ cellId }) => cellId === cell.cellId);
        const finished = calls.filter(({ status }) => status === "completed").length;
        const unknown = calls.filter(({ status }) => status === "failed").length;
        expect(lines).toEqual(["1", "2", "3", "4"].slice(0, lines.length));
        expect(lines.length).toBeGreaterThanOrEqual(cell.status === "completed" ? LINES : finished);
        expect(lines.length).toBeLessThanOrEqual(finished + unknown);
        // A commit can arrive just before the link breaks, so the journal's own record says whether it counted.
        expect(cell.text).toBeOneOf(cell.status === "completed" ? [String(completed)] : ["", String(completed)]);
        if (thread.state.storeKeys.get("completed")?.cellId === cell.cellId) completed++;
        endings.add(cell.status);
      }
    }
    await Promise.all(Array.from({ length: LANES }, lane));
    expect(endings).toEqual(new Set(["completed", "lost"]));
  }, 300_000);

  test("over a slow link that keeps breaking, 100 appends with one approval are each made once", async () => {
    await using host = await startRemoteHost(scheme);
    const { link, owner } = await ownerBehindProxy(host.url, {}, 10_000);
    // A round trip of 300 ms, at twenty times the speed.
    link.plan = () => ({ delayMs: 7 });
    const log = path.join(owner.cwd, "log");
    owner.writeRules(ASK);
    const thread = await owner.newThread();
    const turn = await thread.send("Append 1 to 100");
    const cutAfter = (calls: number) =>
      thread.until(() => thread.items("toolCall").length + thread.items("fileChange").length >= calls).then(link.cut);
    const cuts = Promise.all([cutAfter(30), cutAfter(75), cutAfter(160)]);
    const approval = thread.nextApproval().then(async (question) => [question.action, await question.answer("accept")]);

    let request = await owner.model.next();
    const reports = [];
    for (let done = linesOf(log).length; done < 100; done = linesOf(log).length) {
      request = await owner.step(
        request,
        `for (let n = ${done + 1}; n <= 100; n++) {
        if (n === 50) ${append("log", "n")};
        else await tools.write_file({ path: "log", content: (await tools.read_file({ path: "log" })) + n + "\\n" });
      }`,
      );
      reports.push(request.lastOutput);
    }
    request.say("Done.");
    await Promise.all([cuts, turn.outcome]);

    expect(linesOf(log)).toEqual(Array.from({ length: 100 }, (_, n) => String(n + 1)));
    expect(await approval).toEqual([
      { kind: "command", command: "echo 50 >> log", cwd: owner.cwd, unconfined: false },
      true,
    ]);
    const lost = expect.stringMatching(/^Script failed[^]*Finished, and not undone/);
    expect(reports).toEqual([lost, lost, lost, expect.stringMatching(/^Script completed/)]);
  }, 120_000);
});

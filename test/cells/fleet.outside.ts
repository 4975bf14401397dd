import { spawn } from "node:child_process";
import { on } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { expect, onTestFinished, test } from "vitest";
import * as z from "zod";
import type { Tool } from "../../src/tools/tool.ts";
import { scratchFolders, startOwner } from "../support/owner.ts";
import { startRemoteHost } from "../support/remote-host.ts";
import { freePort } from "../support/servers.ts";
import { makeCertificate } from "./wires/support.ts";

const [OWNERS, THREADS_EACH] = [6, 50];
const TOKEN = "token-of-the-fleet";

/** Real HAProxy, which ends TLS and asks each host whether it is ready. */
async function startBalancer({ key, cert, file }: ReturnType<typeof makeCertificate>, ports: number[]) {
  const [port, site, config] = [await freePort(), file("site.pem"), file("haproxy.cfg")];
  writeFileSync(site, readFileSync(cert, "utf8") + readFileSync(key, "utf8"));
  const servers = ports.map((each) => `server host${each} 127.0.0.1:${each} check inter 200ms rise 1 fall 1\n`);
  writeFileSync(
    config,
    `global
      maxconn 200
      log stdout format raw daemon
    defaults
      log global
      mode tcp
      timeout connect 5s
      timeout check 10s
      timeout client 1m
      timeout server 1m
    listen cells
      bind 127.0.0.1:${port} ssl crt ${site} alpn h2,http/1.1
      balance roundrobin
      option httpchk GET /readyz
      option log-health-checks
      ${servers.join("")}`,
  );
  const haproxy = spawn("haproxy", ["-db", "-f", config], { stdio: ["ignore", "pipe", "ignore"] });
  onTestFinished(() => void haproxy.kill());
  const log = createInterface({ input: haproxy.stdout });
  async function logs(pattern: RegExp) {
    for await (const [line] of on(log, "line")) if (pattern.test(line)) return;
  }
  await logs(/Health check/);
  return { port, logs };
}

test.each([
  ["ws", "wss"],
  ["grpc", "https"],
] as const)(
  "300 sessions on %s go through a rolling restart with no cell lost, and through a kill with no effect repeated",
  async (wire, scheme) => {
    const start = async (port: number) => {
      const host = await startRemoteHost(wire, { port, token: TOKEN, args: ["--drain-timeout=120000"] });
      onTestFinished(host.kill);
      return host;
    };
    const hosts = [await start(await freePort()), await start(await freePort()), await start(await freePort())];
    using certificate = makeCertificate();
    const balancer = await startBalancer(
      certificate,
      hosts.map(({ port }) => port),
    );

    const effects: string[] = [];
    let hold: ((mark: string) => Promise<void>) | undefined;
    const mark: Tool<string> = {
      name: "mark",
      description: "",
      input: z.string(),
      output: z.unknown(),
      plan: async (subject) => ({
        kind: "internal",
        subject,
        run: async () => (effects.push(subject), hold?.(subject)),
      }),
      format: String,
    };
    const settings = { "host.url": `${scheme}://localhost:${balancer.port}`, "host.caFile": certificate.cert };
    const remote = { confirm: async () => true, token: async () => TOKEN };
    const threads = [];
    for (let n = 0; n < OWNERS; n++) {
      const owner = await startOwner(settings, scratchFolders(), { remote, extraTools: [mark] });
      for (let k = 0; k < THREADS_EACH; k++) threads.push({ thread: await owner.newThread(), completed: 0 });
    }

    let rounds = 0;
    /** Each thread runs a cell, and `meanwhile` happens once all of them are between their effect and their end. */
    async function round(meanwhile: () => Promise<unknown> = async () => {}) {
      const [arrived, go] = [Promise.withResolvers<void>(), Promise.withResolvers<void>()];
      const expected = ++rounds * threads.length;
      hold = () => (effects.length >= expected && arrived.resolve(), go.promise);
      const cells = threads.map(async (each) => {
        const cell = await each.thread.run(
          `await tools.mark("${each.thread.id} ${rounds}"); store("n", (load("n") ?? 0) + 1); text(load("n"))`,
        );
        expect(cell.text).toBe(cell.status === "completed" ? String(++each.completed) : "");
        return cell.status;
      });
      await Promise.race([arrived.promise, Promise.all(cells)]);
      await meanwhile();
      go.resolve();
      return new Set(await Promise.all(cells));
    }
    const ONLY_COMPLETED = new Set(["completed"]);

    for (const [index, host] of hosts.entries()) {
      let exited: Promise<unknown> | undefined;
      const down = balancer.logs(new RegExp(`host${host.port} is DOWN`));
      expect(await round(async () => void (exited = host.drain()))).toEqual(ONLY_COMPLETED);
      expect([await exited, host.logs().at(-1).message]).toEqual([0, "Drained."]);
      expect(host.logs().find(({ message }) => message === "Draining.").cells).toBeGreaterThan(0);
      await down;
      [hosts[index]] = await Promise.all([start(host.port), balancer.logs(new RegExp(`host${host.port} is UP`))]);
    }
    // The first host was back before the other two sent their owners away.
    expect(await round(() => hosts[0].kill())).toEqual(new Set(["completed", "lost"]));
    expect(await round()).toEqual(ONLY_COMPLETED);
    expect([effects.length, new Set(effects).size]).toEqual([rounds * threads.length, rounds * threads.length]);
  },
  300_000,
);

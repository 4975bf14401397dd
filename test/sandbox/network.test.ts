import { createServer as createHttpServer } from "node:http";
import { createServer } from "node:net";
import { text } from "node:stream/consumers";
import { expect, test, vi } from "vitest";
import { explainFailure } from "../../src/sandbox/failures.ts";
import { forge, freePort, serve } from "../support/servers.ts";
import { eventually } from "./launch/support.ts";
import { foreseen, machine, thread } from "./support.ts";

const allow = () => true;

/** Answers with what it was asked. */
function echoServer() {
  const requests: string[] = [];
  const server = createHttpServer((request, response) => {
    requests.push(request.url!);
    void text(request).then((body) =>
      response.end(`${request.method} ${request.headers.host}${request.url} ${body.length}`),
    );
  });
  return Object.assign(server, { requests });
}

test.for(["curl -sS", "curl -sS --noproxy ''", "env -i curl -sS"])("a server outside asks: %s", async (curl) => {
  await using sandbox = thread(machine());
  await sandbox.run("true");
  const server = echoServer();
  const port = await serve(server);
  const [script, asked] = [`${curl} http://localhost:${port}/a`, [{ type: "port", port }]];
  expect(await sandbox.run(script)).toMatchObject({ asked, output: expect.stringContaining("The person said no.") });
  expect(server.requests).toEqual([]);
  expect(await sandbox.run(script, { allow })).toEqual({ asked, code: 0, output: `GET localhost:${port}/a 0` });
});

test("raw TCP waits for the answer, and works when the server speaks first or the client ends first", async () => {
  await using sandbox = thread(machine());
  const port = await serve(
    createServer({ allowHalfOpen: true }, (socket) => socket.write("hello ") && socket.pipe(socket)),
  );
  const answer = Promise.withResolvers<boolean>();
  const client = `require("net").connect(${port}, "127.0.0.1").end("again").pipe(process.stdout)`;
  const command = await sandbox.start(`node -e '${client}'`, { allow: () => answer.promise });
  await eventually(() => command.seen).toEqual({ asked: [{ type: "port", port }], output: "" });
  answer.resolve(true);
  expect((await command.result).output).toBe("hello again");
});

test("the command that connected is the one that asks, also for a server that started after it", async () => {
  const place = machine();
  await using sandbox = thread(place);
  const script = `until [ -s port ]; do sleep 0.05; done; until curl -s http://127.0.0.1:$(cat port)/; do sleep 0.1; done`;
  const caller = await sandbox.start(script, { allow });
  const bystander = await sandbox.start("sleep 60");
  const port = await serve(echoServer());
  place.write("work space/port", String(port));
  expect([(await caller.result).asked, bystander.seen.asked]).toEqual([[{ type: "port", port }], []]);
});

test.for([
  ["http", ""],
  ["https", "--proxytunnel"],
  ["socks5_tcp", "--proxy socks5h://${ALL_PROXY#http://}"],
])("a host asks before its name is looked up: %s", async ([protocol, flags]) => {
  await using sandbox = thread(machine());
  const server = echoServer();
  const port = await serve(server);
  const script = `head -c 3000000 /dev/zero | curl -fsS ${flags} --data-binary @- http://API.test.:${port}/a?b`;
  const network = { type: "network", host: "api.test", protocol };
  expect(await sandbox.run(script)).toMatchObject({ asked: [network], output: expect.stringContaining("said no") });
  expect(sandbox.lookups).toEqual([]);

  // The name leads to this machine, which the grant of a host does not open.
  const asked = [network, { type: "port", port }];
  expect(await sandbox.run(script, { allow: ({ type }) => type === "network" })).toMatchObject({ asked });
  expect(server.requests).toEqual([]);
  expect(await sandbox.run(script, { allow })).toEqual({
    asked,
    code: 0,
    output: `POST API.test.:${port}/a?b 3000000`,
  });
});

test("a program that ignores the proxy has no network, and the failure says so", async () => {
  await using sandbox = thread(machine());
  expect((await sandbox.run("tail -n +2 /proc/net/route")).output).toBe("");
  const { output, code, asked } = await sandbox.run("curl -sS --noproxy '*' http://nowhere.invalid/");
  expect([explainFailure(output, code), asked]).toEqual([expect.stringMatching(/no direct network/), []]);
});

test("a host that cannot be reached is an error of its own, and a bad request does no harm", async () => {
  await using sandbox = thread(machine());
  const garbage = (bytes) => `(exec 3<>/dev/tcp/$(echo \${ALL_PROXY#http://} | tr : /); printf '${bytes}' >&3)`;
  const requests = [
    "",
    "\\5",
    "\\5\\1\\0\\5\\1\\0\\3\\0\\0\\0",
    "GET / HTTP/1.1\\r\\n\\r\\n",
    "CONNECT a:0 HTTP/1.1\\r\\n\\r\\n",
  ];
  const script = `${requests.map(garbage).join("; ")}; curl -s -w '%{http_code}' http://nowhere.invalid/`;
  expect((await sandbox.run(script, { allow })).output).toMatch(/^\[sandbox\].*nowhere.invalid is not known.\n502$/);
});

test("the person's own proxy carries what was granted", async () => {
  await using sandbox = thread(machine());
  const upstream = createHttpServer(({ url, headers }, response) =>
    response.end(`${url} ${headers["proxy-authorization"]}\n`),
  );
  upstream.on("connect", ({ url }, socket) => {
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    socket.once("data", () => socket.end(`HTTP/1.0 200 OK\r\n\r\ntunnel to ${url}`));
  });
  vi.stubEnv("ALL_PROXY", `http://a:b%40@127.0.0.1:${await serve(upstream)}`);
  const { output } = await sandbox.run("curl -sS http://far.invalid/a; curl -sSp http://far.invalid:81", { allow });
  expect([output, sandbox.lookups]).toEqual([
    `http://far.invalid/a Basic ${btoa("a:b@")}\ntunnel to far.invalid:81`,
    [],
  ]);
});

test.for(["127.0.0.1", "0.0.0.0", "::"])("a dev server on %s serves later commands and the browser", async (host) => {
  const place = machine();
  await using sandbox = thread(place);
  await using other = thread(place);
  const port = await freePort();
  const program = `require("http").createServer((_, out) => out.end("page")).listen(${port}, "${host}", () => console.log("up"))`;
  const url = `http://127.0.0.1:${port}/`;
  for (let life = 0; life < 2; life++) {
    const server = await sandbox.start(`node -e '${program}'`);
    await server.printed(/up/);
    expect(await (await fetch(url)).text()).toBe("page");
    const later = await sandbox.run(`curl -sS ${url}; curl -sS --noproxy '' ${url}; env -i curl -sS ${url}`);
    expect(later).toEqual({ output: "pagepagepage", code: 0, asked: [] });
    expect((await other.run(`curl -sS ${url}`)).asked).toEqual([{ type: "port", port }]);
    const bound = place.sh(`ss -Hltn 'sport = :${port}' | awk '{ print $4 }'`).trim().split("\n");
    expect(bound.filter((address) => !/^(127\.0\.0\.1|\[::1\]):/.test(address))).toEqual([]);
    await server.stop();
    expect(place.sh(`ss -Hltn 'sport = :${port}'`)).toBe("");
  }
});

test("install, commit and push take a few narrow grants", { timeout: 90_000 }, async () => {
  const place = machine({ "work space/package.json": "{}" });
  const port = await serve(forge(place.at(".")));
  place.write("user/.npmrc", `registry=http://registry.test:${port}/\naudit=false\nupdate-notifier=false\n`);
  place.sh(`git init -q; git remote add origin http://127.0.0.1:${port}/remote.git`);
  await using sandbox = thread(place);

  const script = "npm install greet && git add -A && git commit -m install && git push origin main";
  const grants = foreseen(
    script.split(" && ").map((command) => command.split(" ")),
    sandbox.cwd,
    { HOME: place.at("user") },
  );
  const { code, output, asked } = await sandbox.run(script, { grants, allow });
  expect({ code, output }).toMatchObject({ code: 0 });
  expect(grants).toEqual([
    { type: "git", path: place.at("work space/.git") },
    { type: "network", host: "registry.test", protocol: "http" },
    { type: "folder", path: place.at("user/.npm") },
  ]);
  expect(new Set(asked.map((access: any) => access.host ?? access.port))).toEqual(new Set(["registry.test", port]));
  expect(place.sh("git ls-tree -r --name-only main", "remote.git")).toContain("node_modules/greet/package.json");
  expect(place.has("user/.npm/_cacache")).toBe(true);
});

import { execFileSync, spawn } from "node:child_process";
import { createHash, randomInt } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { createServer as createHttpServer } from "node:http";
import { type AddressInfo, createServer, type Server } from "node:net";
import { join } from "node:path";
import { onTestFinished } from "vitest";

/** Listens on a free port of loopback until the test ends. */
export async function serve(server: Server, host = "127.0.0.1") {
  await once(server.listen(0, host), "listening");
  onTestFinished(() => void server.close());
  return (server.address() as AddressInfo).port;
}

/** A port that is free now, below those that the system hands out by itself. */
export async function freePort(): Promise<number> {
  const port = randomInt(20_000, 30_000);
  const server = createServer().listen(port, "127.0.0.1");
  return once(server, "listening").then(() => once(server.close(), "close").then(() => port), freePort);
}

/** A registry with the package `greet`, and a git remote. Their files are made in `folder`, the remote as `remote.git`. */
export function forge(folder: string) {
  mkdirSync(join(folder, "package"));
  writeFileSync(join(folder, "package/package.json"), '{ "name": "greet", "version": "1.0.0" }');
  const tarball = execFileSync("tar", ["czf", "-", "package"], { cwd: folder });
  const remote = join(folder, "remote.git");
  execFileSync("git", ["init", "-q", "--bare", remote]);
  return createHttpServer((request, response) => {
    const { pathname, search } = new URL(request.url!, "http://forge.test");
    if (pathname === "/greet.tgz") return response.end(tarball);
    if (pathname === "/greet") {
      const dist = {
        tarball: `http://${request.headers.host}/greet.tgz`,
        shasum: createHash("sha1").update(tarball).digest("hex"),
      };
      const versions = { "1.0.0": { name: "greet", version: "1.0.0", dist } };
      return response.end(JSON.stringify({ name: "greet", "dist-tags": { latest: "1.0.0" }, versions }));
    }
    const advertise = search !== "";
    const git = spawn("git", ["receive-pack", "--stateless-rpc", ...(advertise ? ["--advertise-refs"] : []), remote]);
    response.setHeader("content-type", `application/x-git-receive-pack-${advertise ? "advertisement" : "result"}`);
    if (advertise) response.write("001f# service=git-receive-pack\n0000");
    request.pipe(git.stdin);
    return git.stdout.pipe(response);
  });
}

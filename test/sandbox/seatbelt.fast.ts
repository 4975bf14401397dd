import { expect, test } from "vitest";
import { planLayout, type Permissions } from "../../src/sandbox/layout.ts";
import { seatbeltProfile } from "../../src/sandbox/macos/profile.ts";
import { machine } from "./support.ts";

function profile(permissions: (git: string) => Permissions) {
  const place = machine();
  place.sh("git init -q");
  const boundaries = { workspace: place.at("work space"), home: place.at("work space/a/data") };
  const layout = planLayout(
    boundaries,
    permissions(place.at("work space/.git")),
    boundaries.workspace,
    place.at("own/temp"),
    process.env,
  );
  return seatbeltProfile(layout.rules, { ports: { allBut: [5432] } })
    .replaceAll(place.at(""), "")
    .split("\n");
}

test("the profile opens the workspace, and then closes what is hidden or protected in it", () => {
  const lines = profile(() => ({ mode: "workspace-write", grants: [] }));
  expect(lines.slice(0, 2)).toEqual(["(version 1)", "(deny default)"]);
  expect(lines).toContain('(deny file-read* file-write* (subpath "/user/.ssh"))');
  expect(lines).toContain('(deny network-outbound (remote ip "localhost:5432"))');
  expect(lines.filter((line) => line.startsWith("(allow network") && !line.includes('"localhost:*"'))).toEqual([]);
  expect(lines.slice(lines.indexOf('(allow file-read* file-write* (subpath "/work space"))'))).toEqual(
    expect.arrayContaining([
      '(deny file-write* (subpath "/work space/.git"))',
      '(deny file-write* (subpath "/work space/.mcp.json"))',
      '(deny file-read* file-write* (subpath "/work space/a/data"))',
      '(deny file-write-unlink file-write-create (literal "/work space/a"))',
    ]),
  );
});

test("in read-only mode only the temporary folder and a grant are writable, and git's controls are not", () => {
  const lines = profile((path) => ({ mode: "read-only", grants: [{ type: "git", path }] }));
  const writable = lines.flatMap((line) => /^\(allow file-read\* file-write\* \(subpath "(.*)"/.exec(line)?.[1] ?? []);
  expect(writable).toEqual(["/own/temp", "/work space/.git"]);
  for (const name of ["hooks", "config", "commondir"]) {
    expect(lines).toContain(`(deny file-write* (subpath "/work space/.git/${name}"))`);
  }
});

test("a path stays text", () => {
  const text = seatbeltProfile([{ path: '/a")) (allow default) \\', access: "hidden" }]);
  expect(text).toContain(String.raw`(subpath "/a\")) (allow default) \\"))`);
});

test("the service that checks certificates, and can fetch from any host, is closed unless it is asked for", () => {
  const profiles = [seatbeltProfile([]), seatbeltProfile([], { checksCertificates: true })];
  expect(profiles.map((text) => text.includes("trustd"))).toEqual([false, true]);
});

test("the folders on the way to a workspace in a hidden one can be looked at, but not read", () => {
  const text = seatbeltProfile([
    { path: "/data", access: "hidden" },
    { path: "/data/a/project", access: "write" },
  ]);
  expect(text.match(/(?<=allow file-read-metadata \(literal ")[^"]+/g)).toEqual(["/tmp", "/data/a", "/data", "/"]);
});

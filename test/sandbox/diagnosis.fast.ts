import { expect, test } from "vitest";
import { diagnose, type SystemFacts } from "../../src/sandbox/diagnosis.ts";

const DENIED = "bwrap: setting up uid map: Permission denied";
const UBUNTU: SystemFacts = {
  platform: "linux",
  program: "/usr/bin/bwrap",
  has: (name) => ["apt-get", "nsenter"].includes(name),
  setting: (name) => (name.includes("apparmor") ? "1" : undefined),
  inContainer: false,
  isSetuid: false,
  isRoot: false,
};

test.for<[Partial<SystemFacts>, RegExp, RegExp]>([
  [
    { program: undefined },
    /needs bubblewrap.*apt-get install/,
    /^sudo apt-get update; sudo apt-get install -y bubblewrap$/,
  ],
  [{ program: undefined, isRoot: true }, /needs bubblewrap/, /^apt-get update; apt-get install -y bubblewrap$/],
  [{ program: undefined, has: (name) => name === "dnf" }, /needs bubblewrap/, /^sudo dnf install -y bubblewrap$/],
  [{}, /uid map.*AppArmor/, /apparmor_parser -r \/etc\/apparmor.d\/bwrap-userns-restrict$/],
  [{ setting: (name) => (name.startsWith("user.") ? "0" : undefined) }, /switched off/, /max_user_namespaces=/],
  [{ isSetuid: true, setting: () => undefined }, /is setuid.*CODE_MODE_SANDBOX_PROGRAM/, /^none$/],
  [{ inContainer: true }, /container.*--security-opt/, /^none$/],
  [{ platform: "win32" }, /Windows.*WSL/, /^none$/],
])("a failed start names its cause and remedy: %#", ([machine, why, command]) => {
  const diagnosis = diagnose(DENIED, { ...UBUNTU, ...machine });
  expect(diagnosis.why).toMatch(why);
  expect(diagnosis.fix?.command ?? "none").toMatch(command);
});

export interface Unavailable {
  available: false;
  why: string;
  /** A command to run in a terminal. Unless it `onlyInstalls` a package, it loosens a setting of the system. */
  fix?: { title: string; command: string; onlyInstalls?: true };
}

export interface SystemFacts {
  platform: NodeJS.Platform;
  /** The sandbox's program, if it was found. */
  program: string | undefined;
  has(program: string): boolean;
  /** A kernel setting, by its `sysctl` name. */
  setting(name: string): string | undefined;
  inContainer: boolean;
  /** The program runs as root whoever starts it. */
  isSetuid: boolean;
  isRoot: boolean;
}

/** The steps before a package's name. A new machine has no list of apt's packages yet. */
const INSTALLERS = {
  "apt-get": ["apt-get update", "apt-get install -y"],
  dnf: ["dnf install -y"],
  pacman: ["pacman -S --noconfirm"],
  zypper: ["zypper install -y"],
  apk: ["apk add"],
};

/** Ubuntu's own profile: bubblewrap may make namespaces, and what it runs may not use them. */
const PROFILE = "bwrap-userns-restrict";
const APPARMOR_FIX = [
  "sudo apt-get install apparmor-profiles",
  `sudo install -m 644 /usr/share/apparmor/extra-profiles/${PROFILE} /etc/apparmor.d/`,
  `sudo apparmor_parser -r /etc/apparmor.d/${PROFILE}`,
].join(" && ");

const unavailable = (why: string, fix?: Unavailable["fix"]): Unavailable => ({
  available: false,
  why,
  ...(fix && { fix }),
});

function install(name: string, problem: string, machine: SystemFacts): Unavailable {
  const installer = Object.entries(INSTALLERS).find(([program]) => machine.has(program))?.[1];
  if (!installer) return unavailable(`${problem} Install ${name} with your system's package manager.`);
  // A container's root often has no sudo.
  const command = `${installer.map((step) => (machine.isRoot ? step : `sudo ${step}`)).join("; ")} ${name}`;
  return unavailable(`${problem} Install it with: ${command}`, {
    title: `Install ${name}`,
    command,
    onlyInstalls: true,
  });
}

/** Turns what a failed start printed into its cause and its remedy. */
export function diagnose(stderr: string, machine: SystemFacts): Unavailable {
  const { platform, program } = machine;
  if (platform === "darwin") {
    return unavailable(
      `Seatbelt did not start (${stderr}). It cannot start inside another sandbox, so run Code Mode outside any.`,
    );
  }
  if (platform !== "linux") {
    const remedy = platform === "win32" ? "Open the folder in WSL 2 to get one." : "Linux and macOS have one.";
    return unavailable(`Code Mode has no sandbox on ${platform === "win32" ? "Windows" : platform}. ${remedy}`);
  }
  if (!program) return install("bubblewrap", "The sandbox needs bubblewrap, which is not installed.", machine);
  if (!machine.has("nsenter")) return install("util-linux", "The sandbox needs nsenter, from util-linux.", machine);
  if (/Unknown option/.test(stderr))
    return install(
      "bubblewrap",
      "The sandbox needs bubblewrap 0.10, or an older one with its security updates.",
      machine,
    );

  const failed = `${program} did not start (${stderr}).`;
  if (!/not permitted|permission denied|namespace/i.test(stderr)) {
    return unavailable(`${failed} Reinstall bubblewrap, or name one that works in CODE_MODE_SANDBOX_PROGRAM.`);
  }
  if (machine.inContainer) {
    return unavailable(
      `${failed} This container does not allow namespaces. Start it with --security-opt seccomp=unconfined, ` +
        "apparmor=unconfined and systempaths=unconfined, or, if the container is boundary enough, set the sandbox to danger-full-access.",
    );
  }
  if (machine.setting("kernel.apparmor_restrict_unprivileged_userns") === "1") {
    const why = `${failed} AppArmor restricts user namespaces here. Ubuntu's profile for bubblewrap lifts that for bubblewrap alone.`;
    return unavailable(why, { title: "Allow bubblewrap in AppArmor", command: APPARMOR_FIX });
  }
  const switches = { "kernel.unprivileged_userns_clone": 1, "user.max_user_namespaces": 15_000 };
  const off = Object.entries(switches).find(([name]) => machine.setting(name) === "0");
  if (!off && machine.isSetuid) {
    const why = `${failed} It is setuid, so the network that it makes belongs to root, and you cannot enter it.`;
    return unavailable(`${why} Name a copy that is not setuid in CODE_MODE_SANDBOX_PROGRAM.`);
  }
  if (!off) return unavailable(`${failed} The sandbox needs a kernel that lets users make namespaces.`);
  const fix = { title: "Allow user namespaces until the next restart", command: `sudo sysctl ${off.join("=")}` };
  return unavailable(`${failed} User namespaces are switched off by ${off[0]}. Switch them on to get a sandbox.`, fix);
}

export const WITHOUT_HOST =
  "Use a remote host (codeMode.host.url, or --host in a terminal), or direct tools (codeMode.toolMode).";

/** What Linux lacks and how to get it, if this is the complaint of its dynamic loader. */
export function explainLoader(complaint: string): string | undefined {
  const version = /version `(GLIBC(?:XX)?_[\d.]+)' not found/.exec(complaint)?.[1];
  if (version) {
    const needs = "glibc 2.34 and the libstdc++ of GCC 12, as in Debian 12 and Ubuntu 22.04";
    return `This system lacks ${version}: the host needs ${needs}. ${WITHOUT_HOST}`;
  }
  const library = /(libatomic|libstdc\+\+)\.so\.(\d)(?=: (cannot open shared object|No such file))/.exec(complaint);
  if (!library) return undefined;
  const [file, name, major] = library;
  return `This system lacks ${file}. Install ${name}${major} (Debian, Ubuntu) or ${name} (Fedora, Alpine).`;
}

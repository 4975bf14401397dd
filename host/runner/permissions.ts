/** The flags that the executable runs under. They give what the supervisor needs, and a runner drops all of it. */
export const PERMISSION_FLAGS = [
  "--permission",
  "--allow-addons",
  "--allow-child-process",
  "--allow-net",
  "--allow-fs-read=*",
];

/** With the addon loaded and the pipes open, a runner needs no permission at all. */
export function dropPermissions(): void {
  const permission = process.permission as NodeJS.ProcessPermission & { drop(scope: string): void };
  for (const scope of ["fs.read", "net", "child", "addon"]) {
    permission.drop(scope);
    if (permission.has(scope)) throw new Error(`A runner could not give up its ${scope} permission.`);
  }
}

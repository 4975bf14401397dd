// Where programs keep the person's logins and other private data.
import { homedir } from "node:os";
import { delimiter, isAbsolute, join } from "node:path";
import { words } from "../base/word-lists.ts";

const IN_HOME =
  words(`.ssh .gnupg .aws .azure .kube .oci .docker/config.json .netrc .git-credentials .npmrc .pypirc .pgpass .my.cnf
    .vault-token .password-store .cargo/credentials .cargo/credentials.toml .gem/credentials .m2/settings-security.xml
    .terraform.d/credentials.tfrc.json .cache/huggingface/token .codex/auth.json .claude/.credentials.json
    .bash_history .zsh_history .mozilla .thunderbird .vscode-server/data .vscode-server-insiders/data .vscode/cli
    .rbenv/vars .pyenv/vars .nodenv/vars snap/firefox snap/chromium .var/app Library/Keychains Library/Cookies`);
/** Only root can read these, but in a container that is who runs commands. */
const OF_ROOT = process.getuid?.() === 0 ? words("/etc/shadow /etc/shadow- /etc/ssh /etc/ssl/private") : [];
const IN_CONFIG = words("gh glab-cli gcloud op rclone git/credentials containers/auth.json sops/age github-copilot");
const IN_DATA = words("keyrings kwalletd code-server/User code-server/Machine fish/fish_history");
/** Where Windows programs keep the same, below the person's AppData. */
const IN_APP_DATA = [
  ...words("gcloud gnupg rclone Microsoft/Credentials Microsoft/Protect Microsoft/Windows/PowerShell/PSReadLine").map(
    (name) => `Roaming/${name}`,
  ),
  "Roaming/GitHub CLI",
  ...words("Google/Chrome Chromium BraveSoftware Microsoft/Edge Microsoft/Credentials").map((name) => `Local/${name}`),
];
const EDITORS = ["Code", "Code - Insiders", "Code - OSS", "VSCodium", "Cursor", "code-server"];
const BROWSERS = [
  ...words("google-chrome chromium Google/Chrome Firefox mozilla BraveSoftware microsoft-edge"),
  "Microsoft Edge",
];

/** Variables that relocate credentials, each with the private file under the path it names, or "" for all of it. */
const MOVED_BY = {
  AWS_SHARED_CREDENTIALS_FILE: "",
  AZURE_CONFIG_DIR: "",
  CARGO_HOME: "credentials.toml",
  CLOUDSDK_CONFIG: "",
  CODEX_HOME: "auth.json",
  DOCKER_CONFIG: "config.json",
  GH_CONFIG_DIR: "",
  GNUPGHOME: "",
  GOOGLE_APPLICATION_CREDENTIALS: "",
  KUBECONFIG: "",
  NETRC: "",
  PASSWORD_STORE_DIR: "",
  XDG_RUNTIME_DIR: "containers/auth.json",
};

export const CREDENTIAL_VARIABLES = ["HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", ...Object.keys(MOVED_BY)];

/** Every path that may hold credentials, whether or not it exists. Links are not resolved. */
export function credentialPaths(): string[] {
  const { XDG_CONFIG_HOME, XDG_DATA_HOME, APPDATA } = process.env;
  const user = homedir();
  const config = XDG_CONFIG_HOME || join(user, ".config");
  const applications = process.platform === "darwin" ? join(user, "Library/Application Support") : (APPDATA ?? config);
  const moved = Object.entries(MOVED_BY).flatMap(([variable, name]) => {
    const places = process.env[variable]?.split(delimiter) ?? [];
    // People switch a file off by naming /dev/null, which commands need.
    return places.filter((place) => isAbsolute(place) && !place.startsWith("/dev/")).map((place) => join(place, name));
  });
  return [
    ...IN_HOME.map((name) => join(user, name)),
    ...IN_CONFIG.map((name) => join(config, name)),
    ...[...EDITORS, ...BROWSERS].map((name) => join(applications, name)),
    ...IN_DATA.map((name) => join(XDG_DATA_HOME || join(user, ".local/share"), name)),
    ...(process.platform === "win32"
      ? [join(user, "_netrc"), ...IN_APP_DATA.map((name) => join(user, "AppData", name))]
      : []),
    ...OF_ROOT,
    "/Library/Keychains",
    ...moved,
  ];
}

import { CodeModeError } from "../protocol/errors.ts";
import type { Log } from "../protocol/log.ts";
import type { Settings } from "../protocol/settings.ts";
import { bundledHost } from "./bundled.ts";
import type { HostProvider } from "./host.ts";

const disabledHost: HostProvider = {
  name: "disabled",
  connect: () =>
    Promise.reject(
      new CodeModeError(
        "host_unavailable",
        "Cells are switched off, because codeMode.toolMode is direct. Set it to codeMode to run them.",
      ),
    ),
};

/** The provider that the settings pick. Two providers with one name reach the same host. */
export function chooseProvider(settings: Settings, binDir: string, log: Log): HostProvider {
  return settings.toolMode === "direct" ? disabledHost : bundledHost(binDir, log);
}

import path from "node:path";
import type { AppScope } from "../../agent/app-scope.ts";
import { APP_METHODS } from "../../protocol/app/methods.ts";
import { threadSettings } from "../../protocol/app/thread-options.ts";
import type { CodexClient } from "./client.ts";
import { method, type Methods } from "./method.ts";
import { modelName, PROFILES } from "./overrides.ts";

const SYSTEMS: Partial<Record<NodeJS.Platform, string>> = { darwin: "macos", win32: "windows" };

/** What Codex's terminal interface asks before it opens a thread. We have no accounts or config of its kind. */
export function startupMethods(client: CodexClient, app: AppScope): Methods {
  return {
    initialize: method(APP_METHODS.initialize.params, async (params) => ({
      ...(await client.call("initialize", params)),
      codexHome: path.resolve(app.home),
      platformFamily: process.platform === "win32" ? "windows" : "unix",
      platformOs: SYSTEMS[process.platform] ?? process.platform,
    })),
    "account/read": () => ({ account: null, requiresOpenaiAuth: false }),
    "config/read": () => ({ config: {}, origins: {} }),
    "configRequirements/read": () => ({ requirements: null }),
    "skills/list": () => ({ data: [] }),
    "permissionProfile/list": () => ({ data: Object.values(PROFILES).map((id) => ({ id, allowed: true })) }),
    "collaborationMode/list": () => ({
      data: [
        { name: "Default", mode: "default" },
        { name: "Plan", mode: "plan" },
      ],
    }),
    "model/list"() {
      const model = modelName(threadSettings(app.userSettings(), {}));
      const names = { id: model, model, displayName: model, description: "The model that Code Mode is set to" };
      const efforts = { defaultReasoningEffort: "medium", supportedReasoningEfforts: [] };
      return { data: [{ ...names, ...efforts, hidden: false, isDefault: true }], nextCursor: null };
    },
  };
}

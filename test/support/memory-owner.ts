// A real owner with real file tools and a real journal, an in-memory host and a scripted model. It needs no build.
import path from "node:path";
import * as z from "zod";
import type { Settings } from "../../src/protocol/app/settings.ts";
import type { AppServerOptions } from "../../src/server/app-server.ts";
import type { PlannedCall } from "../../src/tools/planned-call.ts";
import type { Tool } from "../../src/tools/tool.ts";
import { MemoryHost } from "./memory-host.ts";
import { connectOwner, scratchFolders } from "./owner.ts";
import { ScriptedModel, type ScriptedRequest } from "./scripted-model.ts";

/** A `binDir` with only the shell parser, as links into `node_modules`. */
export const PARSER_BIN = path.join(import.meta.dirname, "parser-bin");

/** Settings under which every edit asks, for a test that needs a question and no process. */
export const EDITS_ASK = { "approvals.policy": "untrusted" } as const;

/** A tool that takes any argument. */
export function toolWithPlan(name: string, plan: (input: any) => PlannedCall): Tool {
  return {
    name,
    description: "",
    input: z.unknown(),
    output: z.unknown(),
    format: String,
    plan: async (input) => plan(input),
  };
}

/** `host/restart` and a change of the host's settings go back to the real host, so use `host.lose()`. */
export async function startMemoryOwner(
  initial: Partial<Settings> = {},
  folders = scratchFolders(),
  options: Partial<AppServerOptions> = {},
) {
  const [host, model] = [new MemoryHost(), new ScriptedModel()];
  const owner = await connectOwner(initial, folders, {
    binDir: PARSER_BIN,
    resolveModel: async () => model,
    ...options,
  });
  const { link, sandboxStatus } = owner.server.app;
  await link.replace(host);
  // Otherwise each first turn would probe the machine, and start a sandbox for commands that never come.
  sandboxStatus.current = async () => ({ available: false, why: "An in-memory owner runs no commands." });
  return {
    ...owner,
    host,
    model,
    /** The model sends a cell and gets its result; the request that carries it is returned unanswered. */
    step: async (request: ScriptedRequest, source: string) => {
      request.exec(source);
      return model.next();
    },
  };
}

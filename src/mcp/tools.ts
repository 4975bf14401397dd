import type { Progress } from "@modelcontextprotocol/client";
import { CodeModeError } from "../base/errors.ts";
import type { ToolPermission } from "../policy/policy.ts";
import type { OutsideEffects, PlannedOutside } from "../tools/planned-call.ts";
import type { Tool } from "../tools/tool.ts";
import type { ListedTool, McpConnection } from "./connection.ts";
import type { ServerListing } from "./listing.ts";
import { fullMcpName, toolNamer } from "./names.ts";
import { OUTSIDE_TOOL, outsideAction, type OutsideTool, unlessHung } from "./outside.ts";
import { isOffered } from "./permissions.ts";
import { resultSchema } from "./results.ts";
import type { McpServer } from "./server.ts";

const PROGRESS_EVERY_MS = 250;

/** What the configuration says of a server's tool at this moment. */
export type PermissionLookup = (server: McpServer, tool: string, claimsReadOnly: boolean) => ToolPermission;

interface Request<Output> {
  tool: string;
  input: unknown;
  claimsReadOnly: boolean;
  send(connection: McpConnection, report: (progress: Progress) => void, signal: AbortSignal): Promise<Output>;
}

function progressText({ progress, total, message }: Progress): string {
  return [total ? `${progress} of ${total}` : message ? "" : `${progress}`, message].filter(Boolean).join(": ");
}

/** Shows the first report at once, and then the latest one at intervals. */
function throttled(show: (progress: Progress) => void): { report: (progress: Progress) => void; stop: () => void } {
  let [timer, held]: [NodeJS.Timeout?, Progress?] = [];
  const report = (progress: Progress): void => {
    held = timer && progress;
    if (timer) return;
    show(progress);
    timer = setTimeout(() => {
      timer = undefined;
      if (held) report(held);
    }, PROGRESS_EVERY_MS);
  };
  return { report, stop: () => clearTimeout(timer) };
}

export function planRequest<Output>(
  server: McpServer,
  permissionFor: PermissionLookup,
  request: Request<Output>,
): PlannedOutside<Output> {
  const permission = (): ToolPermission => permissionFor(server, request.tool, request.claimsReadOnly);
  const send = (effects: OutsideEffects, report: (progress: Progress) => void, signal: AbortSignal): Promise<Output> =>
    server.inMode(effects.mode).request(
      (connection) => {
        // A question or a queue can take minutes, and the entry may have been edited since.
        const { approval, why } = permission();
        if (approval === "deny") throw new CodeModeError("denied", why);
        return request.send(connection, report, signal);
      },
      effects,
      signal,
    );
  const { why, followsThread } = server.confinement;
  return {
    ...outsideAction(server.definition.entry.name, request.tool, request.input),
    permission: permission(),
    secrets: server.credentials.secrets,
    program: why === undefined ? undefined : { isConfined: followsThread },
    run: (effects, stopped) =>
      unlessHung(
        (alive, signal) => {
          const { report, stop } = throttled((progress) => {
            alive();
            effects.showProgress(server.credentials.mask.apply(progressText(progress)));
          });
          return send(effects, report, signal).finally(stop);
        },
        effects.waitEnded,
        stopped,
      ),
  };
}

/** One server's tools as the model and the gate know them, named with `prefix`. The same array until they change. */
export function serverTools(server: McpServer, prefix: string, permissionFor: PermissionLookup): () => Tool[] {
  const names = toolNamer(prefix);
  let cached: { from: ServerListing; key: string; tools: Tool[] } | undefined;

  function toolFor(listed: ListedTool): OutsideTool {
    const { entry } = server.definition;
    return {
      ...OUTSIDE_TOOL,
      name: prefix + names.of(listed.name),
      fullName: fullMcpName(entry.name, listed.name),
      description: listed.description ?? listed.title ?? "",
      outside: {
        server: entry.name,
        serverDescription: entry.description ?? server.listing.instructions,
        inputSchema: listed.inputSchema ?? { type: "object" },
        outputSchema: resultSchema(listed.outputSchema),
      },
      plan: async (input) =>
        planRequest(server, permissionFor, {
          tool: listed.name,
          input,
          claimsReadOnly: listed.annotations?.readOnlyHint ?? false,
          send: (connection, report, signal) => connection.call(listed, input, report, signal),
        }),
    };
  }

  return () => {
    const { listing, definition } = server;
    const { tools, enabledTools, includeTools, description } = definition.entry;
    const key = JSON.stringify([Array.isArray(tools) && tools, enabledTools, includeTools, description]);
    if (cached?.from !== listing || cached.key !== key) {
      names.add(listing.tools.map(({ name }) => name));
      const offered = listing.tools.filter(({ name }) => isOffered(definition.entry, name));
      cached = { from: listing, key, tools: offered.map(toolFor) };
    }
    return cached.tools;
  };
}

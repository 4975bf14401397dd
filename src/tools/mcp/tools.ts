import type { Progress } from "@modelcontextprotocol/client";
import * as z from "zod";
import { CodeModeError } from "../../protocol/errors.ts";
import { toolArguments } from "../arguments.ts";
import type { CallPorts, PlannedCall, Standing, Tool } from "../tool.ts";
import type { Connection, ListedTool } from "./connection.ts";
import { errorIn, formatResult, resultSchema, ToolResult, withoutBytes } from "./results.ts";
import type { McpServer } from "./server.ts";

const PROGRESS_EVERY_MS = 250;

const METHOD_NOT_FOUND = -32_601;

/** What the configuration says of a server's tool at this moment. */
export type Judge = (server: McpServer, tool: string, claimsReadOnly: boolean) => Standing;

/** The argument of a tool that someone else wrote, and checks. */
const OutsideInput = z.preprocess(
  (input) => input ?? {},
  z.record(z.string(), z.unknown(), { error: "Pass one object, with the arguments by name." }),
);
export type OutsideTool = Tool<z.infer<typeof OutsideInput>, ToolResult>;

/** What all such tools have in common. */
export const OUTSIDE_TOOL = { input: OutsideInput, output: ToolResult, format: formatResult, errorIn };

export function outsideAction(
  server: string,
  tool: string,
  input: unknown,
): Pick<PlannedCall<never>, "action" | "subject"> {
  const json = JSON.stringify(input);
  return { action: { kind: "tool", server, tool, input: json }, subject: json };
}

interface Request<Output> {
  tool: string;
  input: unknown;
  claimsReadOnly: boolean;
  send(connection: Connection, ports: CallPorts, signal: AbortSignal): Promise<Output>;
}

function plan<Output>(server: McpServer, judge: Judge, request: Request<Output>): PlannedCall<Output> {
  const standing = (): Standing => judge(server, request.tool, request.claimsReadOnly);
  return {
    ...outsideAction(server.definition.entry.name, request.tool, request.input),
    standing: standing(),
    secrets: server.credentials.secrets,
    run: (ports, signal) =>
      server.request((connection) => {
        // A question or a queue can take minutes, and the entry may have been edited since.
        const { approval, why } = standing();
        if (approval === "deny") throw new CodeModeError("denied", why);
        return request.send(connection, ports, signal);
      }, signal),
  };
}

function progressText({ progress, total, message }: Progress): string {
  return [total ? `${progress} of ${total}` : message ? "" : `${progress}`, message].filter(Boolean).join(": ");
}

/** Shows the first report at once, and after that the latest, now and then. */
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

export function serverTool(name: string, listed: ListedTool, server: McpServer, judge: Judge): OutsideTool {
  const { entry } = server.definition;
  return {
    ...OUTSIDE_TOOL,
    name,
    description: listed.description ?? listed.title ?? "",
    outside: {
      server: entry.name,
      serverDescription: entry.description ?? server.offering.instructions,
      inputSchema: listed.inputSchema ?? { type: "object" },
      outputSchema: resultSchema(listed.outputSchema),
    },
    plan: async (input) =>
      plan(server, judge, {
        tool: listed.name,
        input,
        claimsReadOnly: listed.annotations?.readOnlyHint ?? false,
        send(connection, ports, signal) {
          const { report, stop } = throttled((progress) =>
            ports.showProgress(server.credentials.mask.apply(progressText(progress))),
          );
          return connection.call(listed, input, report, signal).finally(stop);
        },
      }),
  };
}

/** A server with resources need not have both lists. */
function noneIfUnsupported(error: unknown): never[] {
  if ((error as { code?: unknown }).code === METHOD_NOT_FOUND) return [];
  throw error;
}

/** Two tools for the resources of all `servers`, under the names that models know from Codex. */
export function resourceTools(servers: readonly McpServer[], judge: Judge): Tool[] {
  const byName = new Map(servers.map((server) => [server.definition.entry.name, server]));
  const names = [...byName.keys()].sort();
  const server = names.length === 1 ? z.enum(names).prefault(names[0] ?? "") : z.enum(names);

  function define<Input extends { server: string }>(
    about: { name: string; description: string; tool: string },
    input: z.ZodType<Input>,
    send: (connection: Connection, input: Input, signal: AbortSignal) => Promise<unknown>,
  ): Tool<Input> {
    const inputSchema = z.toJSONSchema(input, { io: "input" });
    return {
      name: about.name,
      description: about.description,
      input,
      output: z.unknown(),
      outside: { server: "MCP resources", inputSchema },
      plan: async (given) =>
        plan(byName.get(given.server) as McpServer, judge, {
          tool: about.tool,
          input: given,
          claimsReadOnly: true,
          send: (connection, _ports, signal) => send(connection, given, signal),
        }),
      format: withoutBytes,
    };
  }

  if (names.length === 0) return [];
  return [
    define(
      {
        name: "list_mcp_resources",
        description: "Gives {resources: {uri, name}[], resourceTemplates: {uriTemplate, name}[]} of an MCP server.",
        tool: "resources/list",
      },
      toolArguments({ server }),
      async (connection, _input, signal) => ({
        resources: await connection.list("resources", signal).catch(noneIfUnsupported),
        resourceTemplates: await connection.list("resourceTemplates", signal).catch(noneIfUnsupported),
      }),
    ),
    define(
      {
        name: "read_mcp_resource",
        description: "Gives {contents: {uri, mimeType?, text?, blob?}[]} of a resource. A blob is base64.",
        tool: "resources/read",
      },
      toolArguments({ server, uri: z.string() }),
      (connection, { uri }, signal) => connection.readResource(uri, signal),
    ),
  ];
}

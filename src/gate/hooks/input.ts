// What a hook reads on its stdin. Claude Code and Codex share one shape, and Copilot has its own.
import type { ThreadSettings } from "../../protocol/app/thread-options.ts";
import type { ItemId, ThreadId, TurnId } from "../../protocol/ids.ts";
import { isCommandResult } from "../../tools/shell/result.ts";
import type { Dialect, Hook } from "./hook.ts";
import type { Fields, ToolView } from "./view.ts";

/** What has happened, or is about to. */
export type Occasion =
  | { event: "SessionStart"; source: "startup" | "resume" | "compact" }
  | { event: "UserPromptSubmit"; prompt: string }
  | { event: "PreToolUse"; id: ItemId; view: ToolView }
  | { event: "PostToolUse"; id: ItemId; view: ToolView; output: unknown; durationMs: number }
  | { event: "PreCompact"; trigger: "manual" | "auto" }
  | { event: "SubagentStart" }
  | { event: "Stop" | "SubagentStop"; message: string; hasContinued: boolean };

export interface Session {
  /** The thread that the person sees. A child agent has its parent's. */
  id: ThreadId;
  agent: { id: ThreadId; type: string } | undefined;
  turnId: TurnId | null;
  cwd: string;
  settings: ThreadSettings;
}

function permissionModeOf(settings: ThreadSettings): string {
  if (settings.plan) return "plan";
  if (settings.sandbox === "danger-full-access") return "bypassPermissions";
  return settings["approvals.policy"] === "never" ? "dontAsk" : "default";
}

function asText(output: unknown): string {
  if (isCommandResult(output)) return output.output;
  return typeof output === "string" ? output : JSON.stringify(output ?? null);
}

/**
 * A journal is in our own format, and lies where the sandbox cannot read it. Claude Code always gives a path, so its
 * scripts pass it to functions that throw on null.
 */
const noTranscript = (dialect: Dialect): string | null => (dialect === "codex" ? null : "");

function sharedFields(occasion: Occasion, { dialect }: Hook): Fields {
  switch (occasion.event) {
    case "SessionStart":
      return { source: occasion.source };
    case "UserPromptSubmit":
      return { prompt: occasion.prompt };
    case "PreToolUse":
      return { tool_name: occasion.view.name, tool_input: occasion.view.input, tool_use_id: occasion.id };
    case "PostToolUse": {
      const { id, view, output } = occasion;
      const isText = dialect === "codex" && view.name !== "apply_patch" && !view.name.startsWith("mcp__");
      const response = isText ? asText(output) : (view.response?.(output) ?? output ?? null);
      return { tool_name: view.name, tool_input: view.input, tool_response: response, tool_use_id: id };
    }
    case "PreCompact":
      return { trigger: occasion.trigger };
    case "SubagentStart":
      return {};
    case "Stop":
    case "SubagentStop":
      return {
        stop_hook_active: occasion.hasContinued,
        last_assistant_message: occasion.message,
        ...(occasion.event === "SubagentStop" && { agent_transcript_path: noTranscript(dialect) }),
      };
  }
}

/** Codex's schemas allow no other fields, so the person's own hooks do not get these. */
function claudeFields(occasion: Occasion, { turnId }: Session): Fields {
  return {
    ...(occasion.event !== "SessionStart" && { prompt_id: turnId ?? "" }),
    ...(occasion.event === "PostToolUse" && { duration_ms: occasion.durationMs }),
    ...(occasion.event === "PreCompact" && { custom_instructions: "" }),
    ...(occasion.event.endsWith("Stop") && { background_tasks: [], session_crons: [] }),
  };
}

function copilotFields(occasion: Occasion, { agent }: Session): Fields {
  switch (occasion.event) {
    case "SessionStart":
      return { source: occasion.source };
    case "UserPromptSubmit":
      return { prompt: occasion.prompt };
    case "PreToolUse":
    case "PostToolUse": {
      const toolArgs = JSON.stringify(occasion.view.input);
      // A widely copied guard reads `toolInput`, and fails without it, which would deny every call.
      const call = { toolName: occasion.view.name, toolArgs, toolInput: toolArgs };
      if (occasion.event === "PreToolUse") return call;
      return { ...call, toolResult: { resultType: "success", textResultForLlm: asText(occasion.output) } };
    }
    case "PreCompact":
      return { transcriptPath: "", trigger: occasion.trigger, customInstructions: "" };
    case "SubagentStart":
      return { transcriptPath: "", agentName: agent?.type };
    case "Stop":
    case "SubagentStop":
      return {
        transcriptPath: "",
        stopReason: "end_turn",
        stop_hook_active: occasion.hasContinued,
        ...(agent && { agentId: agent.id, agentType: agent.type, agentName: agent.type, response: occasion.message }),
      };
  }
}

export function inputFor(hook: Hook, occasion: Occasion, session: Session): string {
  const { id, agent, turnId, cwd, settings } = session;
  const { event } = occasion;
  if (hook.dialect === "copilot")
    return `${JSON.stringify({ sessionId: id, timestamp: Date.now(), cwd, ...copilotFields(occasion, session) })}\n`;
  const input = {
    session_id: id,
    ...(event !== "SessionStart" && { turn_id: turnId ?? "" }),
    transcript_path: noTranscript(hook.dialect),
    cwd,
    hook_event_name: event,
    model: settings.model,
    ...(event !== "PreCompact" && { permission_mode: permissionModeOf(settings) }),
    ...(agent && { agent_id: agent.id, agent_type: agent.type }),
    ...sharedFields(occasion, hook),
    ...(hook.dialect === "claude" && hook.source.owner !== "own" && claudeFields(occasion, session)),
  };
  return `${JSON.stringify(input)}\n`;
}

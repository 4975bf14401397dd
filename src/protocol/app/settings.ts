import * as z from "zod";

export const ApprovalPolicy = z.enum(["on-request", "untrusted", "never"]);
export const Reviewer = z.enum(["user", "guardian"]);
export const SandboxMode = z.enum(["workspace-write", "read-only", "danger-full-access"]);
export const ToolMode = z.enum(["codeMode", "codeModeOnly", "direct"]);
/** How hard a model reasons, from the least up. */
export const EFFORTS = ["low", "medium", "high", "xhigh", "max"] as const;
export type Effort = (typeof EFFORTS)[number];
export const ReasoningEffort = z.enum(["default", ...EFFORTS]);

export const DEFAULT_BUDGET_COST = 20;

/** What the owner reads, under the names of the `codeMode.` settings. Parsing `{}` gives the defaults. */
export const Settings = z.object({
  /** `PROVIDER/NAME`, or empty while none is chosen. */
  model: z.string().default(""),
  toolMode: ToolMode.default("codeMode"),
  /** Empty for the bundled host. */
  "host.url": z.string().default(""),
  /** A PEM file of certificates to trust for a remote host, beside the system's. */
  "host.caFile": z.string().default(""),
  /** The host names, beyond loopback, that may be reached without TLS. */
  "host.allowClearText": z.array(z.string()).default([]),
  "host.whenUnavailable": z.enum(["direct", "fail"]).default("direct"),
  "interrupt.terminatesCells": z.boolean().default(true),
  "store.restore": z.boolean().default(true),
  "approvals.policy": ApprovalPolicy.default("on-request"),
  "approvals.reviewer": Reviewer.default("user"),
  /** Guardian's model, or empty for the thread's own. */
  "approvals.guardianModel": z.string().default(""),
  /** Variables that commands get although they would be withheld, such as a model's key. */
  "commands.passEnvironment": z.array(z.string()).default([]),
  sandbox: SandboxMode.default("workspace-write"),
  /** Patterns for files that commands cannot read, and that file tools ask about. */
  privatePaths: z.array(z.string()).default([]),
  /** The most of one tool result that the model is given. */
  maxOutputTokens: z.int().min(100).default(10_000),
  /** The size of the model's window, or 0 for what is known of the model. */
  contextTokens: z.int().min(0).default(0),
  reasoningEffort: ReasoningEffort.default("default"),
  /** The US dollars that a turn may spend. */
  "budget.cost": z.number().positive().default(DEFAULT_BUDGET_COST),
  /** The tokens that a turn may use, or 0 to limit only those of models with no price. */
  "budget.tokens": z.int().min(0).default(0),
  /** The model for agents and `ask_model` when a call names none, or empty for the thread's own. */
  "agents.model": z.string().default(""),
  /** More models that such a call may name. */
  "agents.otherModels": z.array(z.string()).default([]),
  /** The most requests that a thread's agents and `ask_model` have in flight. */
  "agents.concurrency": z.int().min(1).max(256).default(8),
  /** Other extensions' language model tools that are switched on, by name. */
  extensionTools: z.record(z.string(), z.enum(["allow", "ask", "deny"])).default({}),
  /** The most that one workspace's copies for undo take. */
  "undo.quotaMiB": z.int().min(1).default(2048),
  /** The longest that `exec` or `wait` holds a turn before the model gets control back. */
  maxWaitMinutes: z.number().positive().max(1440).default(30),
});
export type Settings = z.infer<typeof Settings>;

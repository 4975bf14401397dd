import { relative } from "node:path";
import type { Decision } from "../../src/protocol/app/approvals.ts";

/** Calls tools in a thread and answers their questions. Each result lists what was asked, with paths from `root`. */
export function answering({ client }, thread, root: string) {
  const describe = ({ action: { kind, access } }) =>
    access ? `${access.type} ${access.host ?? access.port ?? access.manager ?? relative(root, access.path)}` : kind;
  let current = { decision: "decline" as Decision, asked: [] as string[][] };
  client.listenToEach(({ method, params }) => {
    if (method !== "approval/requested" || params.threadId !== thread.id) return;
    const { requestId, calls } = params.approval;
    current.asked.push(calls.map(describe).sort());
    void client.request("approval/respond", { threadId: thread.id, requestId, decision: current.decision });
  });

  async function call(tool: string, input: object, decision: Decision = "acceptForSession") {
    const { asked } = (current = { decision, asked: [] });
    const { text } = await thread.run(
      `text(await tools.${tool}(${JSON.stringify(input)}).then((result) => result.output ?? result, (error) => error.message))`,
    );
    return { text, asked };
  }
  return { call, sh: (cmd: string, decision?: Decision) => call("exec_command", { cmd }, decision) };
}

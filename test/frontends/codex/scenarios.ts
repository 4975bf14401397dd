// What a client of Codex's app server sees. `scenarios.codex.ts` also checks each message against Codex's schemas.
import { existsSync, writeFileSync } from "node:fs";
import path from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { toApprovalRequest } from "../../../src/frontends/codex/approvals.ts";
import { toItem } from "../../../src/frontends/codex/items.ts";
import type { Approval } from "../../../src/protocol/app/approvals.ts";
import { listen, webSocketClient } from "../../server/support.ts";
import { ASK, IDLE, startOwner } from "../../support/owner.ts";

const COMMAND = "item/commandExecution/requestApproval";
const PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
const text = (words: string) => [{ type: "text", text: words }];
const ofType = (type: string) => (params) => params.item.type === type;

export function plainClientScenarios(check = (_client: { got: any[]; methods: Map<unknown, string> }) => {}) {
  async function setUp(settings = {}, overrides = {}) {
    const owner = await startOwner({ sandbox: "danger-full-access", ...settings });
    const { url } = await listen(owner.server);
    async function attach(capabilities = {}) {
      const client = await webSocketClient(url);
      onTestFinished(() => check(client));
      await client.initialize(capabilities);
      return client;
    }
    const client = await attach();
    const started = await client.call("thread/start", { cwd: owner.cwd, ...overrides });
    const threadId = started.thread.id;
    const send = async (words: string, more = {}) =>
      (await client.call("turn/start", { threadId, input: text(words), ...more })).turn;
    return {
      owner,
      client,
      attach,
      started,
      threadId,
      send,
      made: (...names: string[]) => names.map((name) => existsSync(path.join(owner.cwd, name))),
      /** Starts a turn in which the model runs this cell. */
      cell: async (source: string) => {
        const turn = await send("Go");
        (await owner.model.next()).exec(source);
        return turn;
      },
      finish: async () => {
        (await owner.model.next()).say("Done.");
        return (await client.next("turn/completed")).turn;
      },
    };
  }

  test("a turn shows the commands and edits inside its cell, each started once and completed once", async () => {
    const { client, cell, finish, threadId, attach } = await setUp();
    const turn = await cell(`await tools.update_plan({ plan: [{ step: "Write", status: "in_progress" }] });
      await tools.write_file({ path: "a.txt", content: "+one\\n@two\\n" });
      await tools.read_file({ path: "a.txt" });
      await tools.exec_command({ cmd: "cat a.txt | wc -l" });
      text("x ".repeat(200_000))`);
    expect(await finish()).toMatchObject({ id: turn.id, status: "completed" });

    const order = client.got.map(({ method, result }) => method ?? (result.turn && "answer"));
    expect(order.indexOf("answer")).toBeLessThan(order.indexOf("turn/started"));
    const ids = (method): string[] => client.all(method).map(({ item }) => item.id);
    expect(ids("item/completed").sort()).toEqual([...new Set(ids("item/started"))].sort());
    const items = client.all("item/completed").map(({ item }) => item);
    expect(items).toMatchObject([
      { type: "userMessage" },
      { type: "fileChange", changes: [{ kind: { type: "add" }, diff: "+one\n@two\n" }] },
      { type: "commandExecution", command: "sh -c 'cat a.txt | wc -l'", exitCode: 0 },
      { type: "dynamicToolCall", tool: "exec", success: true },
      { type: "agentMessage", text: "Done." },
    ]);
    expect(client.all("turn/diff/updated").map(({ diff }) => diff)).toEqual([
      expect.stringMatching(/^--- \/dev\/null\n\+\+\+ b\/a.txt\n@@ .* @@\n\+\+one\n\+@two\n$/),
    ]);
    expect(client.all("turn/plan/updated")).toMatchObject([{ turnId: turn.id, plan: [{ status: "inProgress" }] }]);
    expect(client.all("thread/tokenUsage/updated").at(-1).tokenUsage.total.inputTokens).toBeGreaterThan(0);
    expect(client.got.filter(({ params }) => params?.seq)).toEqual([]);

    const { thread } = await (await attach()).call("thread/resume", { threadId });
    expect(thread.turns).toMatchObject([{ id: turn.id, status: "completed" }]);
    expect(thread.turns[0].items).toEqual(ids("item/started").map((id) => items.find((item) => item.id === id)));
  });

  test("a question in words is Codex's request for input", async () => {
    const { owner, client, cell } = await setUp();
    await cell(`const ask = (question) => tools.ask_user({ question, options: ["red", "blue"] }).catch(() => "skipped");
      text([await ask("One?"), await ask("Two?"), await ask("Three?")]);`);
    const given = { "One?": ["blue"], "Two?": ["None of the above", "user_note: green"], "Three?": [] };
    for (const [question, answers] of Object.entries(given)) {
      const request = await client.next(
        "item/tool/requestUserInput",
        ({ questions }) => questions[0].question === question,
      );
      expect(request.questions).toMatchObject([{ isOther: true, options: [{ label: "red" }, { label: "blue" }] }]);
      request.answer({ answers: { [request.questions[0].id]: { answers } } });
    }
    expect((await owner.model.next()).lastOutput).toContain('["blue","green","skipped"]');
  });

  test("calls that share a question are asked about one by one, and a malformed answer refuses", async () => {
    const { owner, client, cell, finish, made } = await setUp();
    owner.writeRules(ASK);
    await cell('await Promise.allSettled([..."abcd"].map((name) => tools.exec_command({ cmd: `touch ${name}` })))');
    const about = (name) => client.next(COMMAND, ({ command }) => command === `touch ${name}`);
    const [a, b, c, d] = [await about("a"), await about("b"), await about("c"), await about("d")];
    a.answer({ decision: "accept" });
    await client.next("item/completed", ({ item }) => item.id === a.itemId);
    b.answer({ decision: "decline" });
    c.answer({ decision: "yes please" });
    client.send({ id: d.id, error: { code: -1, message: "No idea" } });
    await finish();

    expect(made("a", "b", "c", "d")).toEqual([true, false, false, false]);
    expect(client.all(COMMAND)).toHaveLength(4);
    const told = client.got.filter(
      ({ params }) => [params?.item?.id, params?.itemId].includes(b.itemId) || params?.requestId === b.id,
    );
    expect(told.map(({ method }) => method)).toEqual([
      "item/started",
      COMMAND,
      "serverRequest/resolved",
      "item/completed",
    ]);
    expect(told.at(-1).params.item.status).toBe("declined");
  });

  test("a question that is open is offered to whoever attaches, and the first answer wins", async () => {
    const { owner, client, attach, cell, threadId, made } = await setUp();
    owner.writeRules(ASK);
    await cell('await tools.exec_command({ cmd: "touch a" })');
    await client.next(COMMAND);
    client.socket.terminate();
    const [first, second] = [await attach(), await attach()];
    for (const each of [first, second]) {
      const { thread } = await each.call("thread/resume", { threadId });
      expect(thread.status.activeFlags).toEqual(["waitingOnApproval"]);
    }
    const late = await second.next(COMMAND);
    (await first.next(COMMAND)).answer({ decision: "accept" });
    expect((await second.next("serverRequest/resolved")).requestId).toBe(late.id);
    late.answer({ decision: "cancel" });
    await second.call("thread/read", { threadId });
    (await owner.model.next()).say("Done.");
    expect([(await second.next("turn/completed")).turn.status, made("a")]).toEqual(["completed", [true]]);
  });

  test("an edit shows its diff before it asks, a proposed rule is written, and cancel stops the turn", async () => {
    const { client, cell, made, started } = await setUp({}, { approvalPolicy: "untrusted" });
    expect(started).toMatchObject({ approvalPolicy: "untrusted", sandbox: { type: "dangerFullAccess" } });
    await cell(`await tools.exec_command({ cmd: "mkdir one" });
      await tools.exec_command({ cmd: "mkdir one" });
      await tools.write_file({ path: "a", content: "new\\n" })`);
    const command = await client.next(COMMAND);
    command.answer({
      decision: { acceptWithExecpolicyAmendment: { execpolicy_amendment: command.proposedExecpolicyAmendment } },
    });
    const edit = await client.next("item/fileChange/requestApproval");
    expect(client.all("item/started").at(-1).item).toMatchObject({ id: edit.itemId, changes: [{ diff: "new\n" }] });
    edit.answer({ decision: "cancel" });
    expect((await client.next("turn/completed")).turn.status).toBe("interrupted");
    expect([made("one", "a"), client.all(COMMAND).length]).toEqual([[true, false], 1]);
  });

  test.each([
    [
      { kind: "command", command: "a\u202eb c", cwd: "/other", unconfined: true },
      /no sandbox\?.*runs in \/other/,
      "sh -c 'a\\u{202e}b c'",
    ],
    [
      { kind: "input", text: "y es", command: "rm -i a", unconfined: false },
      /^Type this input\?.*rm -i a/,
      "write_stdin 'y es'",
    ],
    [
      { kind: "save", paths: ["/work/a", "/work/b c"] },
      /^Save these 2 files before a command runs\? Why\. A no runs the command without saving\.$/,
      "save /work/a '/work/b c'",
    ],
    [{ kind: "read", path: "/etc/hosts" }, /^Read this path\?/, "read /etc/hosts"],
    [{ kind: "tool", server: "notes", tool: "add", input: '{"a":1}' }, /^Make this call to notes\?/, `add '{"a":1}'`],
    [
      { kind: "access", command: "make", access: { type: "folder", path: "/cache" } },
      /^Write in this folder\? \/cache.*rest of the thread/,
      "make",
    ],
    [{ kind: "access", command: "psql", access: { type: "port", port: 5432 } }, /localhost:5432/, "psql"],
    [
      { kind: "access", command: "git", access: { type: "network", host: "a.test", protocol: "socks5_tcp" } },
      /a\.test/,
      "git",
    ],
  ])("the request for %j says what is really asked", (action, reason, command) => {
    const approval = { requestId: "r", cellId: null, calls: [{ itemId: "i", action }], reason: "Why.", always: ["it"] };
    const { method, params } = toApprovalRequest(approval as Approval, "/work");
    expect(params).toMatchObject({ reason: expect.stringMatching(reason), command });
    const sent = { id: 1, method, params: { threadId: "t", turnId: "u", itemId: "i", startedAtMs: 1, ...params } };
    check({ got: [JSON.parse(JSON.stringify(sent))], methods: new Map() });
  });

  test("the request to save files offers yes, no and stop, and nothing that lasts", () => {
    const calls = [{ itemId: "i", action: { kind: "save", paths: ["/work/a"] } }];
    const approval = { requestId: "r", cellId: null, calls, reason: "Why.", always: [] };
    expect(toApprovalRequest(approval as never, "/work")).toMatchObject({
      method: COMMAND,
      params: { approvalId: "r", availableDecisions: ["accept", "decline", "cancel"] },
    });
  });

  test("a call to an MCP server is an mcpToolCall", () => {
    const call = { type: "toolCall", id: "i", tool: "mcp__notes__add", server: "notes", subject: "", durationMs: null };
    const item = toItem({ ...call, status: "declined", error: { code: "denied", message: "No." } } as never);
    expect(item).toMatchObject({
      type: "mcpToolCall",
      server: "notes",
      tool: "add",
      status: "failed",
      error: { message: "No." },
    });
    check({
      got: [{ method: "item/completed", params: { threadId: "t", turnId: "u", item, completedAtMs: 1 } }],
      methods: new Map(),
    });
  });

  test("neither a resume nor a stale turn loosens a thread or changes its model, and a real change is said", async () => {
    const { owner, client, attach, threadId, send, finish } = await setUp({ sandbox: "workspace-write" });
    const options = { sandbox: "read-only", plan: true, model: "openai/gpt-other" } as const;
    await owner.client.request("thread/configure", { threadId, options });
    const thread = await owner.open(threadId);
    expect((await client.next("thread/settings/updated")).threadSettings.sandboxPolicy.type).toBe("readOnly");

    const other = await attach();
    const resumed = await other.call("thread/resume", { threadId, sandbox: "danger-full-access", model: "gpt-mine" });
    expect(resumed).toMatchObject({ sandbox: { type: "readOnly" }, model: options.model });
    expect((await other.next("warning")).message).toMatch(/keeps its own settings/);

    await send("Go", {
      sandboxPolicy: { type: "workspaceWrite" },
      model: "openai/gpt-5.5",
      collaborationMode: { mode: "default" },
    });
    await finish();
    expect(thread.state.options).toEqual(options);

    await send("Go", { sandboxPolicy: { type: "dangerFullAccess" }, model: "gpt-next" });
    await finish();
    expect(thread.state.options).toEqual({ sandbox: "danger-full-access", plan: true, model: "openai/gpt-next" });
    expect((await client.next("warning")).message).toMatch(/loosened.*danger-full-access/);
  });

  test("a thread opens with no model, and a model that cannot be used is not taken", async () => {
    const { client, started, send } = await setUp({ model: "" });
    for (const method of ["account/read", "config/read", "configRequirements/read", "permissionProfile/list"])
      await client.call(method);
    expect((await client.call("model/list")).data).toMatchObject([{ id: started.model }]);
    await expect(send("Go", { model: started.model })).rejects.toThrow(/^No model is chosen/);
    await expect(send("Go", { model: "gpt-5.5" })).rejects.toThrow(/model was not changed.*PROVIDER/);
    expect(client.all("thread/settings/updated")).toEqual([]);
  });

  test("a steering message is shown once the model has it, and one that came too late is handed back", async () => {
    const { owner, client, threadId, send } = await setUp();
    const turn = await send("Go");
    const steer = (words) => client.call("turn/steer", { threadId, input: text(words), expectedTurnId: turn.id });
    const first = await owner.model.next();
    expect(await steer("Left")).toEqual({ turnId: turn.id });
    first.say("Going.");
    await owner.model.next();
    expect((await send("Right")).id).toBe(turn.id);
    await client.call("turn/interrupt", { threadId, turnId: turn.id });
    expect((await client.next("turn/completed")).turn.status).toBe("interrupted");
    expect(
      client
        .all("item/started")
        .filter(ofType("userMessage"))
        .map(({ item }) => item.content),
    ).toEqual([text("Go"), text("Left")]);
    expect(client.all("warning")).toMatchObject([{ message: expect.stringMatching(/Send it again:\nRight/) }]);
    await expect(steer("Back")).rejects.toThrow("no active turn to steer");
  });

  test("a local image reaches the model, bad input starts nothing, and a failed turn sends an error", async () => {
    const { owner, client, send } = await setUp();
    writeFileSync(path.join(owner.cwd, "dot.png"), Buffer.from(PNG, "base64"));
    const image = (name) => ({ input: [{ type: "localImage", path: name, detail: null }] });
    await expect(send("", image("gone.png"))).rejects.toThrow(/gone.png/);
    await expect(send("Go", { outputSchema: {} })).rejects.toThrow(/schema/);
    await expect(send("Go", { cwd: owner.root })).rejects.toThrow(/stays in its folder/);
    await send("", image("dot.png"));
    const request = await owner.model.next();
    expect(JSON.stringify(request.body)).toContain(PNG);
    request.fail(401, "Incorrect API key");
    expect((await client.next("turn/completed")).turn.status).toBe("failed");
    expect(client.all("error")).toMatchObject([{ willRetry: false, error: { message: expect.stringMatching(/key/) } }]);
    expect(client.all("turn/started")).toHaveLength(1);
  });

  test("a cell that is run by hand shows its commands, live and afterwards, unless the client opts out", async () => {
    const { owner, client, attach, threadId } = await setUp();
    const quiet = await attach({ optOutNotificationMethods: ["item/started"] });
    await quiet.call("thread/resume", { threadId });
    await (await owner.open(threadId)).run('await tools.exec_command({ cmd: "echo hi" })');
    expect(await client.next("item/completed", ofType("commandExecution"))).toMatchObject({
      turnId: "cell-1",
      item: { aggregatedOutput: "hi\n" },
    });
    await quiet.next("item/completed", ofType("dynamicToolCall"));
    expect(quiet.all("item/started")).toEqual([]);
    const { thread } = await client.call("thread/read", { threadId, includeTurns: true });
    expect(thread.turns).toMatchObject([{ id: "cell-1", items: [{ tool: "exec" }, { command: "echo hi" }] }]);
    expect((await client.next("turn/completed")).turn.id).toBe("cell-1");

    await client.call("cell/run", { threadId, source: IDLE });
    await client.next("turn/started", ({ turn }) => turn.id === "cell-2");
    await client.call("turn/interrupt", { threadId, turnId: "cell-2" });
    expect((await client.next("turn/completed")).turn.id).toBe("cell-2");
  });

  test("threads are listed, forked, named and archived", async () => {
    const { owner, client, threadId, send, finish } = await setUp();
    const first = await send("First");
    await finish();
    await send("Second");
    await finish();
    const { thread: fork } = await client.call("thread/fork", { threadId, lastTurnId: first.id });
    expect(fork.turns).toMatchObject([{ items: [{ content: text("First") }, { text: "Done." }] }]);
    await client.call("thread/name/set", { threadId, name: "Mine" });
    expect((await client.next("thread/name/updated")).threadName).toBe("Mine");

    const listed = async (params) => (await client.call("thread/list", params)).data.map(({ id }) => id);
    await client.call("thread/archive", { threadId });
    await client.next("thread/archived");
    expect([
      await listed({ cwd: owner.cwd }),
      await listed({ archived: true }),
      await listed({ ancestorThreadId: threadId }),
    ]).toEqual([[fork.id], [threadId], []]);
    await expect(client.call("thread/resume", { threadId })).rejects.toThrow(/archived/);
    await client.call("thread/unarchive", { threadId });
    expect((await client.call("thread/resume", { threadId })).thread.turns).toHaveLength(2);
    expect(await client.call("thread/unsubscribe", { threadId })).toEqual({ status: "unsubscribed" });
  });
}

// Runs beside Code Mode in the extension host. Each connection to PROBE_SOCKET names a question, and gets its answer.
const { Session } = require("node:inspector");
const { createServer } = require("node:net");
const { setTimeout: sleep } = require("node:timers/promises");
const vscode = require("vscode");
const { watchHolds } = require("./holds.cjs");

const codeMode = () => vscode.extensions.all.find((each) => each.id.startsWith("code-mode."));
let holds;

/** From the marks that VS Code itself sets around each step of an activation. */
function timeOf(step) {
  const marks = globalThis.MonacoPerformanceMarks.getMarks();
  const at = (when) => marks.find(({ name }) => name === `code/extHost/${when}${step}/${codeMode().id}`).startTime;
  return at("did") - at("will");
}

const ANSWERS = {
  async activation() {
    while (!codeMode().isActive) await sleep(20);
    return timeOf("LoadExtensionCode") + timeOf("ActivateExtension");
  },

  /** Any command loads the rest of the extension, and this one does next to nothing else. */
  async firstUse() {
    const [watch, began, used] = [watchHolds(), performance.now(), process.threadCpuUsage()];
    await vscode.commands.executeCommand("codeMode.stopServing");
    const { user, system } = process.threadCpuUsage(used);
    return { ms: performance.now() - began, cpuMs: (user + system) / 1000, hold: watch.stop() };
  },

  /** The debugger lists every script, however it was loaded. */
  bytes() {
    const session = new Session();
    let bytes = 0;
    session.connect();
    session.on("Debugger.scriptParsed", ({ params: { url, length } }) => {
      if (url.includes(`${codeMode().extensionPath}/`)) bytes += length;
    });
    session.post("Debugger.enable");
    session.disconnect();
    return bytes;
  },

  watch: () => void (holds = watchHolds()),
  hold: () => holds.stop(),
};

exports.activate = function () {
  const answer = async (socket, question) => socket.end(JSON.stringify((await ANSWERS[question]()) ?? null));
  createServer((socket) => socket.once("data", (question) => void answer(socket, question))).listen(
    process.env.PROBE_SOCKET,
  );
};

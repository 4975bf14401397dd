// Runs beside Code Mode in the extension host. Each connection to PROBE_SOCKET names a question, and gets its answer.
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
    const [watch, began] = [watchHolds(), performance.now()];
    await vscode.commands.executeCommand("codeMode.stopServing");
    return { ms: performance.now() - began, hold: watch.stop() };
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

// Runs beside Code Mode in the extension host. Each connection to PROBE_SOCKET gets the figures.
const { rmSync, statSync } = require("node:fs");
const { createServer } = require("node:net");
const vscode = require("vscode");
const { watchHolds } = require("./holds.cjs");

/** From the marks that VS Code itself sets around each step of an activation. */
function timeOf(step, id) {
  const marks = globalThis.MonacoPerformanceMarks.getMarks();
  const at = (when) => marks.find(({ name }) => name === `code/extHost/${when}${step}/${id}`).startTime;
  return at("did") - at("will");
}

function figures() {
  const { id, extensionPath } = vscode.extensions.all.find((each) => each.id.startsWith("code-mode."));
  const loaded = Object.keys(require.cache).filter((file) => file.startsWith(extensionPath));
  return {
    bytes: loaded.reduce((sum, file) => sum + statSync(file).size, 0),
    loadMs: timeOf("LoadExtensionCode", id),
    activateMs: timeOf("ActivateExtension", id),
  };
}

exports.activate = function () {
  let holds = watchHolds();
  rmSync(process.env.PROBE_SOCKET, { force: true });
  createServer((socket) => {
    socket.end(JSON.stringify({ hold: holds.stop(), ...figures() }));
    holds = watchHolds();
  }).listen(process.env.PROBE_SOCKET);
};

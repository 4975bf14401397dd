// Starts ahead of Code Mode, and times its loading and activation. Each connection to PROBE_SOCKET gets the figures.
const { rmSync } = require("node:fs");
const Module = require("node:module");
const { createServer } = require("node:net");
const vscode = require("vscode");
const { watchHolds } = require("./holds.cjs");

exports.activate = function () {
  const { extensionPath } = vscode.extensions.all.find(({ id }) => id.startsWith("code-mode."));
  const found = { bytes: 0, loadMs: 0, activateMs: 0 };

  function timeActivation(module) {
    const { activate } = module.exports;
    async function timed(context) {
      const began = performance.now();
      await activate(context);
      found.activateMs = performance.now() - began;
    }
    module.exports = { ...module.exports, activate: timed };
  }
  const compile = Module.prototype._compile;
  Module.prototype._compile = function (source, file, ...more) {
    const began = performance.now();
    const result = compile.call(this, source, file, ...more);
    if (!file.startsWith(extensionPath)) return result;
    found.loadMs += performance.now() - began;
    found.bytes += Buffer.byteLength(source);
    if (this.exports.activate) timeActivation(this);
    return result;
  };

  let holds = watchHolds();
  rmSync(process.env.PROBE_SOCKET, { force: true });
  createServer((socket) => {
    socket.end(JSON.stringify({ ...found, hold: holds.stop() }));
    holds = watchHolds();
  }).listen(process.env.PROBE_SOCKET);
};

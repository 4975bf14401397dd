// Needs a download, tmux and network namespaces, so it is not part of `npm test`: npm run test:codex
import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import path from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { provideCodex } from "../../../scripts/codex.ts";
import { scratchFolders } from "../../support/owner.ts";
import { codexSchemas, isolated } from "./schemas.ts";

test(
  "Codex's terminal interface runs a cell, answers approvals, steers, interrupts and resumes",
  { timeout: 300_000 },
  async () => {
    const { root } = scratchFolders();
    const session = path.join(import.meta.dirname, "tui-session.ts");
    await promisify(execFile)("unshare", isolated(process.execPath, session, provideCodex().cli, root));

    const faultsOf = codexSchemas();
    const connections = JSON.parse(readFileSync(path.join(root, "wire.json"), "utf8"));
    expect(connections.length).toBeGreaterThanOrEqual(2);
    for (const { sent, got } of connections) {
      const methods = new Map<unknown, string>(
        sent.filter(({ method }) => method).map(({ id, method }) => [id, method]),
      );
      expect(faultsOf(got, methods)).toEqual([]);
    }
  },
);

import { stat } from "node:fs/promises";
import { dirname, join } from "node:path";
import { NEVER_ABORTED } from "../../base/abortable.ts";
import { messageOf } from "../../base/errors.ts";
import { whyUnreachable } from "../../os/file-errors.ts";
import { readSmallFile } from "../../os/files.ts";
import { realPath } from "../../os/paths.ts";
import { isRecent, stampOf } from "../../os/stamp.ts";
import type { WorkspaceScope } from "../../policy/workspace-scope.ts";
import { readFields } from "../instructions/header.ts";
import { readText, refusalOf } from "../instructions/reading.ts";
import { type CustomAgent, parseDefinition, type Prompt, type SourceFile, TOML_FILE } from "./definitions.ts";
import type { Place } from "./places.ts";

/** What a file defines, or a clause that says why it defines nothing. */
export type Outcome = Prompt | CustomAgent | string;

async function parse(file: Omit<SourceFile, "text">): Promise<Outcome> {
  // A scan is shared among threads, so no one of them may cancel it.
  const text = await readText(file.real, file.path, NEVER_ABORTED);
  return text === undefined ? "it is not text" : parseDefinition({ ...file, text }).catch(messageOf);
}

/** Codex's way to keep a skill from the model is a file beside it. */
async function isHiddenByCodex(skill: string): Promise<boolean> {
  const yaml = readSmallFile(join(dirname(skill), "agents", "openai.yaml"));
  return yaml !== "" && (await readFields(yaml)).header.section("policy").flag("allow_implicit_invocation") === false;
}

/** Reads the files of one scan. It parses only those that have changed since the scan before. */
export class FileReader {
  readonly #workspace: WorkspaceScope;
  readonly #roots: readonly string[];
  readonly #parsed = new Map<string, { stamp: string; outcome: Outcome }>();
  readonly #earlier: ReadonlyMap<string, { stamp: string; outcome: Outcome }> | undefined;

  /** `roots` are the folders that a repository's links may lead to. */
  constructor(workspace: WorkspaceScope, roots: readonly string[], earlier: FileReader | undefined) {
    this.#workspace = workspace;
    this.#roots = roots;
    this.#earlier = earlier && earlier.#parsed;
  }

  async read({ kind, path: root, author }: Place, path: string): Promise<Outcome> {
    try {
      const [real, stats] = [realPath(path), await stat(path)];
      if (!stats.isFile()) return "it is not a regular file";
      const file = { real, size: stats.size, author, indirect: real !== path };
      const refusal = refusalOf(this.#workspace, this.#roots, file, TOML_FILE.test(path) ? TOML_FILE : undefined);
      if (refusal) return refusal;
      const stamp = `${real} ${stampOf(stats)}`;
      const known = this.#earlier?.get(path);
      const outcome = known?.stamp === stamp ? known.outcome : await parse({ kind, root, path, real });
      if (!isRecent(stats)) this.#parsed.set(path, { stamp, outcome });
      const isHidden = typeof outcome !== "string" && outcome.kind === "skill" && (await isHiddenByCodex(real));
      return isHidden ? { ...outcome, isForModel: false } : outcome;
    } catch (error) {
      return whyUnreachable(error);
    }
  }
}

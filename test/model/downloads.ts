// The model and the servers that `npm run test:model` needs. Each is downloaded once, into `.cache/model`.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync } from "node:fs";
import { rename, writeFile } from "node:fs/promises";
import path from "node:path";
import { CACHE, findProgram } from "../../scripts/editor/programs.ts";

export const FOLDER = path.join(CACHE, "model");

// Both are on Hugging Face. A model's weights must be one safetensors file that Ollama can import, and it must speak ChatML.
/** Quick enough to try every fault of the wire on both servers. */
export const SMALLEST_MODEL = process.env.TEST_MODEL || "HuggingFaceTB/SmolLM2-135M-Instruct";
/** Makes calls by itself. */
export const ABLE_MODEL = process.env.TEST_MODEL || "HuggingFaceTB/SmolLM2-1.7B-Instruct";

const FILES = ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"];

/** Gives the folder with the model's files. */
export async function downloadModel(model: string): Promise<string> {
  const folder = path.join(FOLDER, model);
  mkdirSync(folder, { recursive: true });
  for (const name of FILES.filter((each) => !existsSync(path.join(folder, each)))) {
    const response = await fetch(
      `${process.env.HF_ENDPOINT || "https://huggingface.co"}/${model}/resolve/main/${name}`,
    );
    if (!response.ok) throw new Error(`Cannot download ${name} of ${model}: HTTP ${response.status}.`);
    await writeFile(path.join(folder, "partial"), response.body);
    await rename(path.join(folder, "partial"), path.join(folder, name));
  }
  return folder;
}

/** The program on `PATH`, or else conda-forge's. */
export function installProgram(name: string, condaPackage: string): string {
  const prefix = path.join(FOLDER, condaPackage);
  const program = findProgram(name) ?? path.join(prefix, "bin", name);
  if (existsSync(program)) return program;
  if (!findProgram("micromamba")) throw new Error(`The test needs ${name} on PATH, or micromamba to install it.`);
  const build = process.platform === "linux" ? "=*=cpu*" : "";
  execFileSync("micromamba", ["create", "-qy", "-p", prefix, "-c", "conda-forge", condaPackage + build]);
  return program;
}

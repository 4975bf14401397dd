// A real llama.cpp and a real Ollama on loopback, each with the small model.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, linkSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { availableParallelism } from "node:os";
import path from "node:path";
import { promisify } from "node:util";
import { downloadModel, FOLDER, installProgram } from "./downloads.ts";
import { LLAMA_TEMPLATE, OLLAMA_PLAIN_TEMPLATE, OLLAMA_TAGGED_TEMPLATE } from "./templates.ts";

/** A small model may never stop by itself. */
const MAX_REPLY_TOKENS = 200;
const THREADS = Math.ceil(availableParallelism() / 2);

export interface RealServer extends AsyncDisposable {
  /** `PROVIDER/NAME`. */
  model: string;
  origin: string;
}

async function freePort(): Promise<number> {
  await using server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  return (server.address() as AddressInfo).port;
}

/** Resolves once the program has logged `ready`. It has the lowest priority, since it takes all that it can get. */
async function start(command: string[], env: NodeJS.ProcessEnv, ready: RegExp): Promise<() => Promise<void>> {
  const child = spawn("nice", ["-n", "19", ...command], { env, stdio: ["ignore", "ignore", "pipe"] });
  const exited = once(child, "exit");
  const started = Promise.withResolvers<boolean>();
  let log = "";
  child.stderr.on("data", (text) => ready.test((log = log.slice(-10_000) + text)) && started.resolve(true));
  if (!(await Promise.race([started.promise, exited.then(() => false)])))
    throw new Error(`${command[0]} did not start:\n${log}`);
  return async () => {
    child.kill();
    await exited;
  };
}

/** It imports the model from its files, and has a home of its own, so it reaches no registry. */
async function startOllama(model: string, isCoaxed = false): Promise<RealServer & { weights: string }> {
  const [program, files, host] = [
    installProgram("ollama", "ollama"),
    await downloadModel(model),
    `127.0.0.1:${await freePort()}`,
  ];
  const env = { PATH: process.env.PATH, HOME: FOLDER, OLLAMA_HOST: host, OLLAMA_NO_CLOUD: "1" };
  const stop = await start([program, "serve"], env, /Listening on/);
  const ollama = (...args: string[]) => promisify(execFile)(program, args, { env, cwd: files });
  try {
    const parameters = ["stop <|im_end|>", "temperature 0", `num_predict ${MAX_REPLY_TOKENS}`, `num_thread ${THREADS}`];
    const template = isCoaxed ? OLLAMA_PLAIN_TEMPLATE : OLLAMA_TAGGED_TEMPLATE;
    const lines = ["FROM .", `TEMPLATE """${template}"""`, ...parameters.map((each) => `PARAMETER ${each}`)];
    writeFileSync(path.join(files, "Modelfile"), lines.join("\n"));
    await ollama("create", "small", "--quantize", "q8_0");
    const [, weights] = /^FROM (.+)/m.exec((await ollama("show", "--modelfile", "small")).stdout);
    return { model: "ollama/small", origin: `http://${host}`, weights, [Symbol.asyncDispose]: stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

async function startLlamaCpp(model: string): Promise<RealServer> {
  const [program, port] = [installProgram("llama-server", "llama.cpp"), await freePort()];
  const weights = path.join(FOLDER, `${model.replace("/", "-")}.q8_0.gguf`);
  if (!existsSync(weights)) {
    // llama.cpp's own converter needs PyTorch, and Ollama's import writes the same format.
    await using ollama = await startOllama(model);
    linkSync(ollama.weights, weights);
  }
  const flags = {
    "--model": weights,
    "--host": "127.0.0.1",
    "--port": port,
    "--chat-template": LLAMA_TEMPLATE,
    // Ollama's import does not know how SmolLM splits words.
    ...(model.includes("SmolLM2") && { "--override-kv": "tokenizer.ggml.pre=str:smollm" }),
    "--ctx-size": 8192,
    "--parallel": 1,
    "--temp": 0,
    "--predict": MAX_REPLY_TOKENS,
    "--threads": THREADS,
  };
  const command = [program, "--jinja", "--offline", ...Object.entries(flags).flat().map(String)];
  const stop = await start(command, { PATH: process.env.PATH, HOME: FOLDER }, /server is listening/);
  return { model: "openai-compatible/small", origin: `http://127.0.0.1:${port}`, [Symbol.asyncDispose]: stop };
}

export const SERVERS: Record<string, (model: string, isCoaxed?: boolean) => Promise<RealServer>> = {
  ollama: startOllama,
  "llama.cpp": startLlamaCpp,
};

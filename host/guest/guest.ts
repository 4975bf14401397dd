import { guardAllocations, guardCollections } from "./allocation.ts";
import { ask, connect, type GuestCommands, START_GLOBAL, tell } from "./bridge.ts";
import { answerCalls, answerText, makeTools } from "./calls.ts";
import { makeConsole } from "./console.ts";
import { apply, defineGlobal, defineLazyGlobal, parse } from "./intrinsics.ts";
import { endIfStuck, exit, fail, run } from "./lifecycle.ts";
import { audio, content, generatedImage, image, notify, text } from "./output.ts";
import { watchRejections } from "./rejections.ts";
import { as_settled, stream_settled } from "./settled.ts";
import { load, preload, store } from "./store.ts";
import { clearTimer, fireTimer, setInterval, setTimeout } from "./timers.ts";
import { defineWebGlobals } from "./web/globals.ts";

const globals = globalThis as Record<string, unknown>;

Object.assign(globals, {
  text,
  image,
  audio,
  generatedImage,
  content,
  notify,
  yield_control: () => tell("yield"),
  exit,
  store,
  load,
  setTimeout,
  setInterval,
  clearTimeout: clearTimer,
  clearInterval: clearTimer,
  queueMicrotask: (task: () => void) =>
    void Promise.resolve()
      .then(() => task())
      .catch(fail),
  as_settled,
  stream_settled,
  [START_GLOBAL](toolNames: string, maxOpenCalls: number, cell: () => Promise<unknown>) {
    delete globals[START_GLOBAL];
    defineGlobal("tools", makeTools(toolNames, maxOpenCalls));
    void run(cell);
  },
});
defineLazyGlobal("ALL_TOOLS", () => parse(ask("catalog", "") as string));
defineLazyGlobal("console", makeConsole);
defineLazyGlobal("performance", () => {
  const timeOrigin = Date.now();
  return { timeOrigin, now: () => Date.now() - timeOrigin };
});
defineWebGlobals();
guardCollections();
// The first three hold memory or a thread beyond isolated-vm's reach. The last could run code after its cell has ended.
for (const name of ["WebAssembly", "SharedArrayBuffer", "Atomics", "FinalizationRegistry"]) delete globals[name];

const commands: GuestCommands = {
  connect(tell, ask, echo, memoryBytes) {
    connect(tell, ask, echo);
    guardAllocations(memoryBytes);
  },
  preload,
  answer: answerCalls,
  answerText,
  fire: fireTimer,
  check: endIfStuck,
  settle() {},
  watchRejections,
};

/** The runner's one entry point into the isolate. */
export default function dispatch(command: keyof GuestCommands, ...args: unknown[]): void {
  try {
    apply(commands[command], undefined, args);
  } catch (thrown) {
    fail(thrown);
  }
}

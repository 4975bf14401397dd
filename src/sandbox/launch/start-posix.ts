import type { Launch, RunningProcess } from "./launcher.ts";
import { type Confiner, type OnOutput, Wrapper } from "./wrapper.ts";

/** Runs one command under a wrapper of its own. */
export async function startPosix(
  command: Launch,
  onOutput: OnOutput,
  binDir: string,
  confiner?: Confiner,
): Promise<RunningProcess> {
  const wrapper = await Wrapper.open(command, binDir, confiner);
  const exited = wrapper.run(command, onOutput).then(({ code }) => code);
  const gone = wrapper.finish();
  return { exited, gone, write: (text) => wrapper.write(text), stop: () => wrapper.stop().then(() => gone) };
}

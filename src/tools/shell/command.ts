export interface Command {
  shell: string;
  args: string[];
  cwd: string;
  env: NodeJS.ProcessEnv;
}

/** Gives the exit code after the last output. On abort it ends the command's processes, then rejects with the reason. */
export type RunCommand = (command: Command, onOutput: (text: string) => void, signal: AbortSignal) => Promise<number>;

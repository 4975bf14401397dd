// A first day with each toolchain, in the real sandbox, with the machine's own registries.
import { afterAll, beforeAll, expect, test } from "vitest";
import { newPerson } from "./person.ts";
import { PROJECTS } from "./projects.ts";

const TIMEOUT = 600_000;
const GIT_WORK = [
  "git switch -c topic && echo note > notes && git add notes && git commit -m second",
  "echo more >> notes && git stash && git stash pop && git commit -a --amend",
  "git switch main && git merge --no-ff topic && git tag v1 && git log --oneline && git gc",
];

let person: Awaited<ReturnType<typeof newPerson>>;
beforeAll(async () => void (person = await newPerson()), TIMEOUT);
afterAll(() => person?.remove(), TIMEOUT);

test.for(Object.keys(PROJECTS))(
  "%s asks once to install and once to commit, and stays in the sandbox",
  { timeout: TIMEOUT },
  async (name) => {
    const { files, install, work } = PROJECTS[name];
    const { thread, sh, run } = await person.openProject(name, files);
    async function step(script: string, questions: number) {
      const { text, asked } = await sh(script, questions > 0 ? "acceptForSession" : "decline");
      const { exitCode, unconfined } = thread.items("commandExecution").at(-1);
      const report = `${script}\nasked: ${JSON.stringify(asked)}\n${text}`;
      const seen = { exitCode, unconfined, questions: asked.length, blocked: text.includes("[sandbox]") };
      // oxlint-disable-next-line vitest/valid-expect -- The second argument is the message for a failure.
      expect(seen, report).toEqual({ exitCode: 0, unconfined: false, questions, blocked: false });
    }

    await step('test "$(id -u)" != 0', 0);
    if (install) await step(install, 1);
    for (const script of work) await step(script, 0);
    await step("git add -A && git commit -m first", 1);
    for (const script of GIT_WORK) await step(script, 0);

    // Nothing of the sandbox's was left to be committed.
    const made = (await run("git ls-files")).split("\n").filter((path) => path && !(path in files));
    expect(made.filter((path) => !/lock|^go\.sum$|^notes$/.test(path))).toEqual([]);
  },
);

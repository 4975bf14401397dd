import type { CustomAgent } from "./definitions.ts";

/** `Claude Sonnet 4.5 (copilot)` and `claude-sonnet-4-5` are one model. */
const wordsOf = (name: string): string => `-${name.toLowerCase().replace(/\(.*/, "")}-`.replace(/[^a-z\d]+/g, "-");

/**
 * The first model that the agent's file names and that is among `permitted`, which are ids that the person has set up.
 * A file can choose no other, so it never decides where the workspace's text is sent.
 */
export function modelOf({ models }: CustomAgent, permitted: readonly string[]): string | undefined {
  return models
    .map(wordsOf)
    .flatMap((wanted) => {
      // One word, such as `haiku`, names a family.
      const isFamily = /^-[a-z]+-$/.test(wanted);
      return permitted.filter((id) => (isFamily ? wordsOf(id).includes(wanted) : wordsOf(id).endsWith(wanted)));
    })
    .at(0);
}

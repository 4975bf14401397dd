// A server's prompts, which the person uses as slash commands.
import * as z from "zod";
import { invalid } from "../base/errors.ts";
import { assignArguments } from "../base/typed-arguments.ts";
import type { UserContent } from "../protocol/content.ts";
import { McpResult, pieceOf } from "./results.ts";

export interface McpPrompt {
  /** What follows the slash. */
  command: string;
  server: string;
  name: string;
  description: string;
  /** Its arguments, such as `<city> [state]`. */
  hint: string;
}

const Text = z.string().optional().catch(undefined);

/** Lenient, so that one malformed prompt does not hide the others. */
export const ListedPrompt = z.object({
  name: z.string().min(1).max(1000),
  title: Text,
  description: Text,
  arguments: z.array(z.object({ name: z.string(), required: z.boolean().catch(false) })).catch([]),
});
export type ListedPrompt = z.infer<typeof ListedPrompt>;

export const PromptResult = z.looseObject({
  messages: z.array(z.object({ role: Text, content: McpResult.shape.content })),
});
export type PromptResult = z.infer<typeof PromptResult>;

const Embedded = z.object({ resource: z.object({ uri: z.string(), text: z.string() }) });

const hintOf = (prompt: ListedPrompt): string =>
  prompt.arguments.map(({ name, required }) => (required ? `<${name}>` : `[${name}]`)).join(" ");

export function describePrompt(prompt: ListedPrompt, server: string, prefix: string): McpPrompt {
  const { name, title, description = title ?? "" } = prompt;
  return { command: prefix + name.replace(/[^\w-]/g, "_"), server, name, description, hint: hintOf(prompt) };
}

export function promptArguments(prompt: ListedPrompt, command: string, typed: string): Record<string, string> {
  const values = assignArguments(
    prompt.arguments.map(({ name }) => name),
    typed,
  );
  const missing = prompt.arguments.find(({ name, required }) => required && !values.has(name));
  if (missing) throw invalid(`/${command} needs a value for ${missing.name}. Write /${command} ${hintOf(prompt)}`);
  return Object.fromEntries(values);
}

/** A prompt is one message of the person's, so a part that the server puts in the model's mouth is labelled. */
export function promptContent({ messages }: PromptResult): UserContent[] {
  const hasExamples = messages.some(({ role }) => role === "assistant");
  return messages.flatMap(({ role, content }): UserContent[] => [
    ...(hasExamples ? [{ type: "text" as const, text: role === "assistant" ? "Assistant:" : "User:" }] : []),
    ...content.map((block): UserContent => {
      const { resource } = Embedded.safeParse(block).data ?? {};
      return resource ? { type: "text", text: `${resource.uri}:\n${resource.text}` } : pieceOf(block);
    }),
  ]);
}

// A server with no parser for its model's calls leaves them in the text. Text is never run, as it may be quoted from a
// file, so all that matters here is that it is not taken for an answer.

/** How the chat templates of open models begin a call. */
const MARKUP = [
  /<(?:\w+:)?(?:tool_calls?|tool_use|function_calls?)>\s*(?:[{[<]|[\w.]+\s*[<({\n]|$)/,
  /<function=[\w.-]+\s*[>{(]/,
  /<(?:\S+[:｜])?invoke name="/,
  /\[TOOL_(?:CALLS|REQUEST)\]\s*[\w[{]/,
  /<[|｜](?:tool[_▁]call|python_tag)/,
  /\bto=functions\.\w/,
];
/** A call as plain JSON. An answer may be JSON too, so this counts only with the name of one of the model's tools. */
const JSON_CALL = /^[\s[]*\{[^]{0,100}?"(?:name|tool)":\s*"([\w.-]+)",\s*"(?:arguments|parameters|input)":/;
const JSON_CALL_NAMED_LAST = /^[\s[]*\{\s*"(?:arguments|parameters|input)":[^]*"(?:name|tool)":\s*"([\w.-]+)"\s*\}/;
/** A whole reply that is a call in a program, as Llama and Gemini write it, or in tags named after the tool. */
const WHOLE_CALL = /^\[?(?:print\()?(?:\w+\.)?(\w+)\(\s*(?:\{\s*"|\w+=)[^]*\)\]?$|^<(\w+)>[^]*<\/\2>$/;

const CODE = /```[^]*?```|`[^`\n]+`/g;
const ONLY_A_FENCE = /^```\w*\n((?:(?!\n```)[^])*)\n```$/;

/** Whether the text tries to call a tool. Markup that an answer shows as code, among other words, does not. */
export function hasWrittenCall(text: string, tools: readonly { name: string }[]): boolean {
  const words = ONLY_A_FENCE.exec(text.trim())?.[1] ?? text.replace(CODE, "");
  if (MARKUP.some((pattern) => pattern.test(words))) return true;
  const json = /[}\]]$/.test(words.trimEnd()) ? words.slice(Math.max(0, words.search(/^\[?\{/m))) : "";
  const call = JSON_CALL.exec(json) ?? JSON_CALL_NAMED_LAST.exec(json) ?? WHOLE_CALL.exec(words.trim());
  return tools.some(({ name }) => name === (call?.[1] ?? call?.[2]));
}

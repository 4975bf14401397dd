/** Our language-model tools, by their names in the manifest. */
export const CHAT_TOOLS = { codeMode_exec: "exec", codeMode_wait: "wait" } as const;

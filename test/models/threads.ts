/** A model for each API. */
export const MODELS = [
  "openai/gpt-5.5",
  "anthropic/claude-sonnet-5-6",
  "google/gemini-3.8-flash",
  "openai-compatible/local",
];

export function steer({ client }, thread, text: string) {
  const expectedTurnId = [...thread.state.turns.keys()].at(-1);
  return client.request("turn/steer", { threadId: thread.id, expectedTurnId, input: [{ type: "text", text }] });
}

export async function compactNow({ client }, thread) {
  const before = thread.state.turns.size;
  await client.request("thread/compact/start", { threadId: thread.id });
  const turn = () => [...thread.state.turns.values()][before];
  return { outcome: thread.until(() => turn()?.status !== "inProgress" && turn()) };
}

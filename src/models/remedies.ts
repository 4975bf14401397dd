import type { Provider } from "./provider-list.ts";

// One owner serves the editor and the terminal, so each remedy names the way in both.

export const CHOOSE_MODEL = 'In the editor run "Code Mode: Select Model"; in a terminal pass --model PROVIDER/NAME.';

export const SET_BASE_URL =
  'In the editor run "Code Mode: Select Model"; in a terminal pass --base-url, such as http://localhost:8080/v1.';

export function setKey(provider: Provider): string {
  return `In the editor run "Code Mode: Set API Key"; in a terminal set ${provider.keyVariable}.`;
}

export const LARGER_WINDOW =
  "Choose a model with a larger context, or give a local one more: codeMode.contextTokens for ollama/NAME, Context Length in LM Studio, --ctx-size for llama.cpp.";

export function reachServer({ id, label, start }: Provider): string {
  if (!start) return `Check the network, that the server is running, and its base URL. ${SET_BASE_URL}`;
  return `Start ${label} ("${start}"). If it runs elsewhere, set codeMode.baseUrl.${id}; in a terminal pass --base-url.`;
}

import { count } from "../../base/text.ts";
import type { AppClient } from "../../protocol/app/client.ts";
import { canAsk, printMessage, readAnswer } from "./console.ts";

const MINUTE_MS = 60_000;

/** Says each minute that the model has sent nothing, and on a terminal offers to send the request again. */
export function reportSilence(client: AppClient): void {
  let silence: AbortController | undefined;
  client.listenToEach(({ method, params }) => {
    if (method !== "model/silent") return;
    silence?.abort();
    const { threadId, turnId, sinceMs } = params;
    if (sinceMs === null || turnId === null) return;
    const { signal } = (silence = new AbortController());
    const report = (): void => {
      const time = count(Math.round((Date.now() - sinceMs) / MINUTE_MS), "minute");
      const offer = canAsk() ? "Press Enter to send the request again, or Ctrl+C to stop." : "Still waiting.";
      printMessage(`Nothing has come from the model for ${time}. ${offer}`);
    };
    report();
    const timer = setInterval(report, MINUTE_MS).unref();
    signal.addEventListener("abort", () => clearInterval(timer));
    if (!canAsk()) return;
    void readAnswer(signal, "").then(async (typed) => {
      if (typed !== undefined) await client.request("turn/resend", { threadId, turnId });
    });
  });
}

/** What ends a denial for the model's sake. The person who reads the same denial on a card has no use for it. */
export const ADVICE = {
  denied: "Do not try another way round.",
  refusedByGuardian: "Do not try another way round; tell the user, who can allow it.",
  unreviewed: "This is no verdict on its safety. Tell the user, who can allow it.",
};

export function withoutAdvice(text: string): string {
  return Object.values(ADVICE).reduce((rest, advice) => rest.replaceAll(` ${advice}`, ""), text);
}

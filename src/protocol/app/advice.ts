/** Instructions for the model that end a denial. The sidebar removes them, since the person has no use for them. */
export const ADVICE = {
  denied: "Do not try another way round.",
  refusedByGuardian: "Do not try another way round; tell the user, who can allow it.",
  unreviewed: "This is no verdict on its safety. Tell the user, who can allow it.",
};

export function withoutAdvice(text: string): string {
  return Object.values(ADVICE).reduce((rest, advice) => rest.replaceAll(` ${advice}`, ""), text);
}

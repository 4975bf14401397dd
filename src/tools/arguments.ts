import * as z from "zod";

/** Text that goes to the operating system, which would read a NUL as its end. */
export const SystemText = z.string().refine((text) => !text.includes("\0"), "Must not hold a NUL character");

export const nonBlankText = (maxLength: number): z.ZodString =>
  z.string().max(maxLength).regex(/\S/, "Must not be empty");

/**
 * A tool's arguments. An unknown name is an error, since ignoring `cwd` or `ignoreCase` would give a wrong answer.
 * Null counts as left out, as models mean it.
 */
export function toolArguments<Shape extends z.ZodRawShape>(
  shape: Shape,
): z.ZodType<z.output<z.ZodObject<Shape, z.core.$strict>>> {
  const names = Object.keys(shape).join(", ");
  return z.preprocess(
    (input) => {
      if (typeof input !== "object" || input === null || Array.isArray(input)) return input ?? {};
      if (!Object.values(input).includes(null)) return input;
      return Object.fromEntries(Object.entries(input).filter(([, value]) => value !== null));
    },
    z.strictObject(shape, {
      error: (issue) =>
        issue.code === "unrecognized_keys"
          ? `Unknown argument ${issue.keys.join(", ")}: leave that out. The arguments are ${names}.`
          : `Pass one object, as in {${names}}.`,
    }),
  );
}

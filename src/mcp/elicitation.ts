// A server's request for the person's input. Each field of its form is one question, in the prompt of `ask_user`.
import type { ElicitResult } from "@modelcontextprotocol/client";
import * as z from "zod";
import { attempt, codeOf } from "../base/errors.ts";
import { clip } from "../base/text.ts";
import type { UserQuestion } from "../protocol/app/user-question.ts";
import type { Callers } from "./callers.ts";

const MAX_FIELDS = 50;
const MAX_OPTIONS = 50;
const MAX_TEXT = 4000;
const YES_NO = new Map([
  ["Yes", true],
  ["No", false],
]);

const Titled = z.array(z.object({ const: z.string(), title: z.string().optional() })).optional();
const Choices = z.looseObject({
  enum: z.array(z.string()).optional(),
  enumNames: z.array(z.string()).optional(),
  oneOf: Titled,
  anyOf: Titled,
});
const Field = Choices.extend({
  type: z.string(),
  title: z.string().optional(),
  description: z.string().optional(),
  items: Choices.optional(),
});
type Field = z.infer<typeof Field>;

const Request = z.object({
  message: z.string(),
  url: z.string().optional(),
  requestedSchema: z
    .object({ properties: z.record(z.string(), Field).default({}), required: z.array(z.string()).default([]) })
    .prefault({}),
});

type Value = NonNullable<ElicitResult["content"]>[string];
/** Gives undefined if the person skips the question. */
type Ask = (question: Omit<UserQuestion, "server">) => Promise<string | undefined>;

/** The values to choose from, by their labels. */
function choicesOf({ enum: values = [], enumNames, oneOf, anyOf }: z.infer<typeof Choices>): Map<string, string> {
  const titled = oneOf ?? anyOf ?? values.map((value, at) => ({ const: value, title: enumNames?.[at] }));
  const isShared = (title: string): boolean => titled.filter((each) => each.title === title).length > 1;
  return new Map(
    titled.map(({ const: value, title = value }) => [isShared(title) ? `${title} (${value})` : title, value]),
  );
}

function valueOf(field: Field, typed: string): Value {
  const chosen = (choices: Map<string, string>, label: string): string => choices.get(label) ?? label;
  if (field.type === "boolean") return YES_NO.get(typed) ?? typed;
  if (field.type === "number" || field.type === "integer") return /\d/.test(typed) && isFinite(+typed) ? +typed : typed;
  if (field.type !== "array") return chosen(choicesOf(field), typed);
  const choices = choicesOf(field.items ?? {});
  return (choices.has(typed) ? [typed] : typed.split(",")).map((label) => chosen(choices, label.trim()));
}

/** Asks until the answer fits the field. */
async function askField(field: Field, heading: string, ask: Ask): Promise<Value | undefined> {
  const labels = [...(field.type === "boolean" ? YES_NO : choicesOf(field.items ?? field)).keys()];
  const isList = field.type === "array";
  const options = labels.slice(0, MAX_OPTIONS);
  const onlyOptions = !isList && options.length > 0 && options.length === labels.length;
  // A server's own pattern could take very long to match, so the server is left to check it.
  const schema = attempt(() =>
    z.fromJSONSchema({ ...field, pattern: undefined, default: undefined } as z.core.JSONSchema.JSONSchema),
  );
  const question = isList ? `${heading}\nChoose one, or type several with commas between them.` : heading;
  for (let problem = ""; ;) {
    const typed = await ask({ question: problem + question, options, onlyOptions });
    if (typed === undefined) return undefined;
    const value = valueOf(field, typed);
    const issue = schema?.safeParse(value).error?.issues[0];
    if (!issue) return value;
    problem = `That does not fit. ${issue.message}.\n`;
  }
}

async function elicit(params: unknown, ask: Ask): Promise<ElicitResult> {
  const { message, url, requestedSchema } = Request.parse(params);
  const { properties, required } = requestedSchema;
  const [intro, fields] = [clip(message, MAX_TEXT), Object.entries(properties)];
  if (fields.length > MAX_FIELDS) throw new Error(`A form may have at most ${MAX_FIELDS} fields.`);
  if (fields.length === 0) {
    const [question, yes] = url ? [`${intro}\nTo go on, open: ${clip(url, MAX_TEXT)}`, "Done"] : [intro, "Accept"];
    const answer = await ask({ question, options: [yes, "Decline"], onlyOptions: true });
    if (answer !== yes) return { action: answer === undefined ? "cancel" : "decline" };
    return url ? { action: "accept" } : { action: "accept", content: {} };
  }
  const given = new Map<string, Value>();
  const defaults = new Map<string, Value>();
  for (const [at, [name, field]] of fields.entries()) {
    const isRequired = required.includes(name);
    const fallback = isRequired ? undefined : (field.default as Value | undefined);
    const notes = [
      ...(fields.length > 1 ? [`${at + 1} of ${fields.length}`] : []),
      ...(isRequired ? [] : [fallback === undefined ? "optional" : `skip for ${String(fallback)}`]),
    ];
    const label = `${field.title ?? name}${notes.length > 0 ? ` (${notes.join(", ")})` : ""}`;
    const about = clip([label, field.description ?? []].flat().join(": "), MAX_TEXT);
    const value = await askField(field, `${intro}\n\n${about}`, ask);
    if (value !== undefined) given.set(name, value);
    else if (isRequired) return { action: "decline" };
    else if (fallback !== undefined) defaults.set(name, fallback);
  }
  // Skipping everything is no consent.
  if (given.size === 0) return { action: "decline" };
  return { action: "accept", content: Object.fromEntries([...defaults, ...given]) };
}

/** Asks in the thread of an open call. With none, or with nobody there to answer, the server is told "cancel". */
export async function elicitThrough(
  callers: Callers,
  server: string,
  params: unknown,
  withdrawn: AbortSignal,
): Promise<ElicitResult> {
  const asking = callers.ask(({ effects, signal }) =>
    elicit(params, (question) => effects.ask({ ...question, server }, AbortSignal.any([signal, withdrawn]))),
  );
  const result = await asking.catch((error: unknown) => {
    if (codeOf(error) !== "denied") throw error;
  });
  return result ?? { action: "cancel" };
}

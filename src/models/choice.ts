import { CodeModeError, invalid } from "../base/errors.ts";
import { clip } from "../base/text.ts";
import type { Settings } from "../protocol/app/settings.ts";
import { CHOOSE_MODEL } from "./remedies.ts";

type ModelSettings = Pick<Settings, "model" | "agents.model" | "agents.otherModels">;

/** The models that the person has set up for agents and `ask_model`, the default first. */
export function modelsSetUp(settings: ModelSettings): string[] {
  const ids = [settings["agents.model"], settings.model, ...settings["agents.otherModels"]];
  return [...new Set(ids.map((id) => id.trim()).filter(Boolean))];
}

/**
 * The id of the model that an agent or `ask_model` uses. `asked` is a whole id, or its end after a slash. It never
 * reaches beyond the person's list: a key in the environment is no consent to send a workspace to that provider.
 */
export function chooseModel(settings: ModelSettings, asked?: string): string {
  const ids = modelsSetUp(settings);
  const [usual] = ids;
  if (usual === undefined) throw new CodeModeError("no_model", `No model is chosen. ${CHOOSE_MODEL}`);
  const name = asked?.trim().toLowerCase();
  if (!name) return usual;
  const whole = ids.find((id) => id.toLowerCase() === name);
  const [match, another] = whole ? [whole] : ids.filter((id) => id.toLowerCase().endsWith(`/${name}`));
  if (match && !another) return match;
  throw invalid(
    `The model "${clip(name, 100)}" is ${match ? "ambiguous" : "not set up"}. Leave model out, or use one of: ` +
      `${ids.join(", ")}. The user can add more in codeMode.agents.otherModels, or with --agent-model.`,
  );
}

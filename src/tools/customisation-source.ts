import type { Customisation, SlashCommand } from "../protocol/app/customisations.ts";
import type { UserContent } from "../protocol/content.ts";

export interface OfferedCommand extends SlashCommand {
  /** What the model is sent after the person's own words. `typed` is all that follows the name. */
  expand(typed: string, signal: AbortSignal): Promise<UserContent[]>;
}

/** A part that loads things from people's files, such as hooks or MCP servers. */
export interface CustomisationSource {
  /** For the list of what was loaded. */
  customisations(cwd: string, signal: AbortSignal): Promise<Customisation[]>;
  /** For the `/` menu, and for a message that starts with the name `wanted`, which is worth a wait. */
  commands?(cwd: string, wanted: string | undefined, signal: AbortSignal): Promise<OfferedCommand[]>;
}

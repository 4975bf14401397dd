import { CodeModeError } from "../../base/errors.ts";
import { toolSearch } from "../../cells/catalog/outside/search.ts";
import type { Secrets } from "../../gate/secrets/secrets.ts";
import type { ThreadScope } from "../../journal/thread-scope.ts";
import type { WorkspaceScope } from "../../policy/workspace-scope.ts";
import { AGENT_TOOL } from "../../tools/agent.ts";
import { type FoundSkills, searchSkills, type SkillAccess, useSkill } from "../../tools/skills.ts";
import type { CallOrigin, ToolDeclaration } from "../../tools/tool.ts";
import type { Section } from "../instructions/sections.ts";
import { fillIn } from "./arguments.ts";
import type { Contents } from "./contents.ts";
import { named } from "./definitions.ts";
import { indexText } from "./index-text.ts";
import { libraryOf } from "./library.ts";
import { loadedSkills, skillNote } from "./loaded-skills.ts";

/** With the words around the list and the two tools' declarations, skills stay under 1,500 tokens. */
const SKILLS_TOKENS = 1200;
const AGENTS_TOKENS = 700;
const MAX_FOUND = 10;

type Index = ReturnType<typeof indexText>;

/** What one thread's model is told of skills and custom agents, and how it loads a skill. */
export class ThreadSkills implements SkillAccess {
  readonly #workspace: WorkspaceScope;
  readonly #thread: ThreadScope;
  readonly #secrets: Secrets;
  readonly #tools: readonly ToolDeclaration[];
  #known: { key: string; skills: Index | undefined; agents: Index | undefined; problems: string[] } | undefined;
  #search: { contents: Contents; find: (query: string) => Promise<readonly FoundSkills[number][]> } | undefined;

  /** `tools` are the thread's own, which a custom agent's file may have narrowed. */
  constructor(workspace: WorkspaceScope, thread: ThreadScope, secrets: Secrets, tools: readonly ToolDeclaration[]) {
    this.#workspace = workspace;
    this.#thread = thread;
    this.#secrets = secrets;
    this.#tools = tools;
  }

  /** The lists for the system prompt, and what to tell the person of broken files. The disk is read once a turn. */
  async announce(hasCells: boolean): Promise<{ sections: Section[]; problems: string[] }> {
    const key = `${this.#thread.recorder.currentTurn} ${this.#workspace.isTrusted()}`;
    if (this.#known?.key !== key) this.#known = { key, ...(await this.#index()) };
    const { skills, agents, problems } = this.#known;
    const needsSearch = [skills, agents].some((index) => index?.isWhole === false) && this.#has(searchSkills.name);
    const declared = this.#declare(
      [...(skills ? [useSkill.name] : []), ...(needsSearch ? [searchSkills.name] : [])],
      hasCells,
    );
    const how = (tool: string, field: string): string =>
      declared.includes(tool) ? tool : `tools.${tool}({ ${field} }) in a cell`;
    const listed = ({ text, isWhole }: Index): string =>
      isWhole || !needsSearch
        ? text
        : `${text}\nThis list is cut. Look for others with ${how(searchSkills.name, "query")}.`;
    const texts = {
      "the list of skills":
        skills &&
        `Skills hold instructions for kinds of task. If one fits the task, first load it with ${how(useSkill.name, "name")}.\n${listed(skills)}`,
      "the list of custom agents": agents && `Custom agents, to name in the agent tool's \`agent\`:\n${listed(agents)}`,
    };
    return { sections: Object.entries(texts).flatMap(([key, text]) => (text ? { key, text } : [])), problems };
  }

  /** The text comes as a notice, which is never cut, and which the model takes as an instruction and not as data. */
  async use(name: string, { turnId }: CallOrigin): Promise<string> {
    const { recorder, contents } = this.#thread;
    const library = await libraryOf(this.#workspace).current();
    const skill = named(library.skills, name.replace(/^[/$]/, ""));
    if (!skill) throw library.notFound("skill", name);
    await this.#secrets.prepare();
    const text = this.#secrets.mask.apply(fillIn(skill, this.#workspace.folder));
    // No model reads the notices of a cell that was run by hand.
    if (turnId === null) return text;
    if (!skill.isForModel) throw new CodeModeError("denied", `Denied: only the user can call the skill ${skill.name}.`);
    const note = skillNote(skill.name, skill.source, text);
    if (loadedSkills(contents.history.messages).get(skill.name) === note)
      return `You have the skill ${skill.name} already, in a notice above.`;
    recorder.record({ type: "note", text: note, topic: `skill ${skill.name}` });
    return `The skill ${skill.name} follows in a notice.`;
  }

  async search(query: string): Promise<FoundSkills> {
    const contents = await libraryOf(this.#workspace).latest();
    if (this.#search?.contents !== contents) {
      const { skills, agents } = this.#usable(contents);
      this.#search = { contents, find: toolSearch([...skills, ...agents]) };
    }
    const found = await this.#search.find(query);
    return found.slice(0, MAX_FOUND).map(({ kind, name, description }) => ({ kind, name, description }));
  }

  #has(tool: string): boolean {
    return this.#tools.some(({ name }) => name === tool);
  }

  #usable({ skills, agents }: Contents): Record<"skills" | "agents", FoundSkills> {
    return {
      skills: this.#has(useSkill.name)
        ? skills.flatMap((each) => (each.isForModel ? { ...each, kind: "skill" } : []))
        : [],
      agents: this.#has(AGENT_TOOL) ? agents.filter(({ isForModel }) => isForModel) : [],
    };
  }

  async #index(): Promise<{ skills: Index | undefined; agents: Index | undefined; problems: string[] }> {
    const library = libraryOf(this.#workspace);
    const isChild = this.#thread.agent !== undefined;
    // A turn may have thousands of children, and its own scan serves them all.
    const contents = await (isChild ? library.latest() : library.current());
    const { skills, agents } = this.#usable(contents);
    if (skills.length + agents.length > 0) await this.#secrets.prepare();
    const mask = (text: string): string => this.#secrets.mask.apply(text);
    return {
      skills: skills.length > 0 ? indexText(skills, SKILLS_TOKENS, mask) : undefined,
      agents: agents.length > 0 ? indexText(agents, AGENTS_TOKENS, mask) : undefined,
      problems: isChild ? [] : [...contents.problems],
    };
  }

  /**
   * Gives the tools that requests declare. They start the cached prefix, so one that is first needed later is left to
   * cells, where there are any.
   */
  #declare(needed: string[], hasCells: boolean): string[] {
    const { prefix, alsoDeclared = [] } = this.#thread.contents.history.told;
    const missing = needed.filter((name) => !alsoDeclared.includes(name));
    if (missing.length === 0 || (prefix && hasCells)) return alsoDeclared;
    const told = { alsoDeclared: [...alsoDeclared, ...missing] };
    this.#thread.recorder.record({ type: "told", told });
    return told.alsoDeclared;
  }
}

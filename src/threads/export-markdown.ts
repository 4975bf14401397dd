import { lexer, walkTokens } from "marked";
import { messageOf } from "../base/errors.ts";
import type { ThreadView } from "../journal/view.ts";
import { type CallItem, isQueuedAgent, type Item, RUN_BY } from "../protocol/app/items.ts";
import type { Entry, Page, Turn } from "../protocol/app/thread.ts";
import type { Content } from "../protocol/content.ts";
import type { ThreadId } from "../protocol/ids.ts";

const STATUS = {
  inProgress: "running",
  completed: "completed",
  failed: "failed",
  declined: "not run",
  terminated: "terminated",
  lost: "lost",
};
const STEERING = { queued: " (queued)", applied: " (during the turn)", returned: " (not given to the model)" };

/**
 * A whole thread as a Markdown document, followed by its agents' transcripts. No text in the thread can escape its
 * quote or code fence.
 */
export async function exportMarkdown(view: ThreadView, open: (id: ThreadId) => Promise<ThreadView>): Promise<string> {
  const { markdown, agents } = await exportOne(view);
  const documents = [markdown];
  // The set grows as it is walked, by each agent's own agents.
  for (const id of agents) {
    const transcript = await open(id).then(exportOne, (error: unknown) => ({
      markdown: `*An agent's transcript cannot be read: ${plain(messageOf(error))}*\n`,
      agents: [],
    }));
    documents.push(transcript.markdown);
    for (const each of transcript.agents) agents.add(each);
  }
  return documents.join("\n");
}

async function exportOne(view: ThreadView): Promise<{ markdown: string; agents: Set<ThreadId> }> {
  const { listing, state } = view;
  let later: Page = {
    turns: [...state.turns.values()],
    entries: [...state.entries.values()].filter(({ ahead }) => !ahead),
    earlier: state.earlier,
  };
  const pages = [later];
  while (later.earlier !== null) pages.push((later = await view.page(later.earlier)));
  pages.reverse();

  const turns = new Map(pages.flatMap((page) => page.turns.map((turn) => [turn.id, turn])));
  const entries = [...new Map(pages.flatMap((page) => page.entries.map((entry) => [entry.item.id, entry]))).values()];
  const lastOfTurn = new Map<Entry["turnId"], Entry>(entries.map((entry) => [entry.turnId, entry]));
  const blocks = entries.flatMap((entry) => [
    ...blocksOf(entry.item, listing.parentId ? "Task" : "You"),
    entry.turnId && lastOfTurn.get(entry.turnId) === entry ? endOf(turns.get(entry.turnId)) : "",
  ]);
  const began = new Date(listing.createdAt * 1000).toISOString().slice(0, 10);
  const head = [
    `# ${listing.parentId ? "Agent: " : ""}${plain(listing.name ?? listing.preview)}`,
    `${code(listing.cwd)}, ${began}`,
  ];
  const agents = entries.flatMap(
    ({ item }) => (item.type === "toolCall" && !isQueuedAgent(item) && item.agent?.id) || [],
  );
  return { markdown: `${[...head, ...blocks].filter(Boolean).join("\n\n")}\n`, agents: new Set(agents) };
}

/** `asker` heads the messages that the model was sent. */
function blocksOf(item: Item, asker: string): string[] {
  switch (item.type) {
    case "userMessage":
      return [`## ${asker}${item.steering ? STEERING[item.steering] : ""}`, ...item.content.map(pieceOf)];
    case "agentMessage":
      return ["## Agent", quoted(item.text)];
    case "reasoning":
      return item.summary.join("").trim() === "" ? [] : ["**Reasoning**", quoted(item.summary.join("\n\n"))];
    case "notice":
      return [`*${plain(item.text)}*`];
    case "contextCompaction":
      return [`**Context compaction: ${STATUS[item.status]}**`, quoted(item.summary)];
    case "cell":
      return [
        `### Cell ${plain(item.cellId)}${item.author === "model" ? "" : `, ${RUN_BY[item.author]}`}: ${STATUS[item.status]}`,
        fenced(item.source, "js"),
        ...item.output.map(pieceOf),
        fenced(item.error ?? ""),
      ];
    case "imageView":
      return [`Viewed ${code(item.path)}`];
    default:
      return [...callOf(item), fenced(item.error?.message ?? "")];
  }
}

function callOf(call: CallItem): string[] {
  if (call.type === "commandExecution") {
    const exit = call.exitCode ? `, exit code ${call.exitCode}` : "";
    return [`**Command: ${STATUS[call.status]}${exit}**`, fenced(call.command, "sh"), fenced(call.aggregatedOutput)];
  }
  const line = `- ${code(`${call.tool} ${call.subject}`)}: ${STATUS[call.status]}`;
  if (call.type === "toolCall") return [line];
  return [line, ...call.changes.flatMap(({ path, diff }) => [code(path), fenced(diff, "diff")])];
}

function endOf(turn: Turn | undefined): string {
  if (turn?.status === "interrupted") return "*The turn was interrupted.*";
  return turn?.error ? `*The turn failed: ${plain(turn.error.message)}*` : "";
}

function pieceOf(piece: Content): string {
  return piece.type === "text" ? fenced(piece.text) : `*(${piece.type})*`;
}

function ticksAround(text: string, least: number): string {
  const longest = text.matchAll(/`+/g).reduce((most, [run]) => Math.max(most, run.length), 0);
  return "`".repeat(Math.max(least, longest + 1));
}

function fenced(text: string, language = "text"): string {
  const fence = ticksAround(text, 3);
  return text === "" ? "" : `${fence}${language}\n${text.replace(/\r?\n$/, "")}\n${fence}`;
}

function code(text: string): string {
  const ticks = ticksAround(text, 1);
  return `${ticks} ${collapseSpace(text)} ${ticks}`;
}

/**
 * The model's Markdown goes in a block quote, which closes any fence it left open. With HTML or images it is fenced.
 */
function quoted(text: string): string {
  const quote = `> ${text.replaceAll(/\r\n?|\n/g, "\n> ")}`;
  let isActive = false;
  if (/<|!\[/.test(text))
    void walkTokens(lexer(quote), ({ type }) => {
      isActive ||= type === "html" || type === "image";
    });
  return isActive || text === "" ? fenced(text, "markdown") : quote;
}

function plain(text: string): string {
  return collapseSpace(text).replaceAll(/[\\`*_[\]<>#&~]/g, "\\$&");
}

function collapseSpace(text: string): string {
  return text.replaceAll(/\s+/g, " ").trim();
}

import { expect, test } from "vitest";
import { fitContent } from "../../src/cells/results.ts";
import { formatResult } from "../../src/mcp/results.ts";
import type { UserContent } from "../../src/protocol/content.ts";
import { startMemoryOwner } from "../support/memory-owner.ts";

const base64 = (bytes: string) => Buffer.from(bytes, "latin1").toString("base64");
const JPEG = base64("\xff\xd8\xff\xe0\0\x10JFIF\0");
const CORRECTED = `data:image/jpeg;base64,${JPEG}`;
const SOUND = base64("RIFF\x24\0\0\0WAVEfmt ");

async function fromServer(mimeType: string | undefined, data: string) {
  const pieces = formatResult({ content: [{ type: "image", mimeType, data }], isError: false }) as UserContent[];
  return fitContent(pieces, async (text) => text);
}

test.for([
  ["image/png", JPEG],
  ["image/jpg", JPEG],
  [undefined, JPEG],
  ["image/jpeg", `${JPEG.slice(0, 8)}\r\n${JPEG.slice(8)}\n`],
  ["image/jpeg", Buffer.from(JPEG, "base64").toString("base64url")],
  ["image/png", CORRECTED],
])("an MCP image labelled %s with the data %j is sent as what it is", async ([label, data]) => {
  expect(await fromServer(label, data!)).toEqual({ text: "", images: [{ type: "image", url: CORRECTED }] });
});

test.for([
  ["image/webp", SOUND],
  ["image/png", base64("<html>Not found</html>")],
  ["image/jpeg", `${JPEG}... [truncated]`],
])("an MCP image labelled %s with the data %j is left out", async ([label, data]) => {
  expect(await fromServer(label, data)).toEqual({ text: expect.stringContaining("must be a PNG"), images: [] });
});

test("an attachment and a cell's image go by their bytes too", async () => {
  const owner = await startMemoryOwner();
  const thread = await owner.newThread();
  const attach = (url: string) =>
    owner.client.request("turn/start", { threadId: thread.id, input: [{ type: "image", url }] });
  const [sound, mislabelled] = [`data:image/webp;base64,${SOUND}`, `data:image/png;base64,${JPEG}`];
  await expect(attach(sound)).rejects.toThrow(/must be a PNG/);
  await attach(mislabelled);
  const { sent } = await owner.step(await owner.model.next(), `image("${sound}"); image("${mislabelled}")`);
  expect(sent.match(/(?<="url":")[^"]+/g)).toEqual([CORRECTED, CORRECTED]);
});

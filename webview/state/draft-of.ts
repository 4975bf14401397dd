import { type Attachment, isExpansion, parseAttachment, typedIn } from "../../src/protocol/app/attachments.ts";
import type { UserContent } from "../../src/protocol/content.ts";
import type { EditorLink } from "./editor-link.ts";

/** A sent message as the composer holds it. An attached file comes back as the text that was sent. */
export function draftOf(
  content: UserContent[],
  link: EditorLink,
): { text: string; attachments: Promise<Attachment[]> } {
  const typed = typedIn(content);
  const attachments = content
    .filter((piece) => piece !== typed && !isExpansion(piece))
    .map(async (piece): Promise<Attachment> => {
      if (piece.type === "image") return { kind: "image", label: "Image", id: await link.ask("keepImage", piece) };
      const { label, body } = parseAttachment(piece.text) ?? { label: "Text", body: piece.text };
      return { kind: "excerpt", label, path: label, text: body };
    });
  return { text: typed?.text ?? "", attachments: Promise.all(attachments) };
}

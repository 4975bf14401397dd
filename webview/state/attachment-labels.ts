import type { Attachment } from "../../src/protocol/app/attachments.ts";

const foldersOf = (attachment: Attachment): string[] =>
  "path" in attachment ? attachment.path.split(/[\\/]/).slice(0, -1).reverse() : [];

/** Each attachment's label. Equal ones get the nearest folder that differs or, failing that, a number. */
export function distinctLabels(attachments: readonly Attachment[]): string[] {
  const withFolders = attachments.map((attachment) => {
    const own = foldersOf(attachment);
    const namesakes = attachments.filter(({ label }) => label === attachment.label).map(foldersOf);
    const differences = namesakes.map((other) => own.findIndex((folder, at) => folder !== other[at]));
    const depth = Math.max(...differences);
    return [...own.slice(0, depth + 1).reverse(), attachment.label].join("/");
  });
  return withFolders.map((label, at) => {
    const earlier = withFolders.slice(0, at).filter((other) => other === label).length;
    return earlier > 0 ? `${label} (${earlier + 1})` : label;
  });
}

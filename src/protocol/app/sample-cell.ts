/** It only lists the thread's own folder, so it asks for nothing and works in any project. */
export const SAMPLE_CELL = `// Count the files by extension.
const paths = await tools.list_files({});
const counts = {};
for (const path of paths) {
  const end = /\\.\\w+$/.exec(path) ?? "other";
  counts[end] = (counts[end] ?? 0) + 1;
}
store("counts", counts);
text(\`Files: \${paths.length}\`);
const rows = Object.entries(counts);
rows.sort((a, b) => b[1] - a[1]);
for (const row of rows.slice(0, 5)) text(row.join(": "));`;

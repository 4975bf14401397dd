// Loaded with import(), when the first Markdown header is read.
export { parseDocument } from "yaml";

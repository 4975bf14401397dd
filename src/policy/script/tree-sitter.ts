// Loaded on demand, as a bundle of its own.
export { Language, Parser } from "web-tree-sitter";

// Loaded on demand: see ON_DEMAND in esbuild.mjs.
export { parseDocument } from "yaml";

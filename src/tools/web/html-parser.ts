// Loaded on demand: see ON_DEMAND in esbuild.mjs.
export { Parser } from "htmlparser2";

// Loaded on demand, as a bundle of its own.
export { parser } from "@lezer/python";

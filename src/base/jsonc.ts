import { parse, type ParseError, printParseErrorCode } from "jsonc-parser";
import { invalid } from "./errors.ts";

/** Reads JSON with comments. An error never quotes the text, which may hold secrets. */
export 

import { START_GLOBAL } from "../guest/bridge.ts";

export interface Program {
  code: string;
  explain(description: string, stack: string): string;
}

export function prepareProgram(source: string, _toolNames: string): Program {
  return { code: `"use strict";${START_GLOBAL}(async()=>{\n${source}\n})`, explain: (description) => description };
}

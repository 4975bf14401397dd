import { originalPositionFor, type SourceMapInput, TraceMap } from "@jridgewell/trace-mapping";
import { type Options, transform } from "sucrase";
import { type MappedSource, originOf, SourceError } from "./mapped-source.ts";

const OPTIONS: Options = { transforms: ["typescript"], keepUnusedImports: true, disableESTransforms: true };

/** Removes TypeScript's syntax. Lines stay where they are, and columns are traced only when an error needs one. */
export function stripTypes(mapped: MappedSource): MappedSource {
  let map: TraceMap | undefined;
  const traced = { ...OPTIONS, filePath: "cell.ts", sourceMapOptions: { compiledFilename: "cell.js" } };
  try {
    return {
      code: transform(mapped.code, OPTIONS).code,
      origin(position) {
        map ??= new TraceMap(transform(mapped.code, traced).sourceMap as SourceMapInput);
        const { line, column } = originalPositionFor(map, position);
        return mapped.origin(line === null ? position : { line, column });
      },
    };
  } catch (error) {
    const { message, pos } = error as Error & { pos?: number };
    throw new SourceError(message, pos === undefined ? undefined : originOf(mapped, pos));
  }
}

import { readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { type AssignmentExpression, type ExpressionStatement, type FunctionExpression, parse } from "acorn";
import { type BuildOptions, transform } from "esbuild";
import { bundle } from "./bundle.ts";

/** About a millisecond of loading, and five of the densest schemas. */
const CHARACTERS_BETWEEN_PAUSES = 8000;

/** The brackets have V8 compile the function along with the script, which may happen on another thread. */
const WRAPPER = {
  banner: { js: "module.exports = (function* (module, require, __filename, __dirname) {" },
  footer: { js: "})" },
};

/** Each goes at the end of a line, which leaves the source map true. */
function withPauses(script: string): string {
  const [statement] = parse(script, { ecmaVersion: "latest" }).body as [ExpressionStatement];
  const wrapper = (statement.expression as AssignmentExpression).right as FunctionExpression;
  let [paused, done] = ["", 0];
  for (const { end } of wrapper.body.body) {
    if (end - done < CHARACTERS_BETWEEN_PAUSES) continue;
    paused += `${script.slice(done, end)} yield;`;
    done = end;
  }
  return paused + script.slice(done);
}

/** Writes a CommonJS bundle as a generator function, which `src/frontends/vscode/bundles.ts` runs in slices. */
export async function bundlePausing(options: BuildOptions & { outfile: string }): Promise<void> {
  const { outfile, target } = options;
  await bundle({ ...options, ...WRAPPER, minify: false, sourcemap: "inline", sourcesContent: false });
  const minified = { minify: true, target, sourcemap: true };
  const { code, map } = await transform(withPauses(readFileSync(outfile, "utf8")), minified);
  writeFileSync(outfile, `${code}//# sourceMappingURL=${path.basename(outfile)}.map\n`);
  writeFileSync(`${outfile}.map`, map);
}

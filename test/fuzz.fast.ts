// Every parser of ours takes text from a model, a repository or a program. Whatever that holds, the parser ends, and
// gives a result or an error that is meant to be read. Rules files and JSON Schemas are fuzzed beside their other tests.
import type { Socket } from "node:net";
import { Duplex } from "node:stream";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { parseInstructions } from "../src/agent/instructions/markdown.ts";
import { CodeModeError } from "../src/base/errors.ts";
import { SourceError } from "../src/base/source/mapped-source.ts";
import { prepareSource } from "../src/base/source/prepare.ts";
import { parseHostAddress } from "../src/cells/hosts/remote-url.ts";
import { readAssessment } from "../src/gate/guardian/assessment.ts";
import { Blobs } from "../src/journal/blobs.ts";
import { decodeLine } from "../src/journal/lines.ts";
import { normalHost } from "../src/policy/rules/rule-set.ts";
import { readScript } from "../src/policy/script/script.ts";
import { parseEndpoint } from "../src/sandbox/network/addresses.ts";
import { readSocksRequest } from "../src/sandbox/network/socks.ts";
import { applyHunks } from "../src/tools/edits/patch/hunks.ts";
import { parsePatch } from "../src/tools/edits/patch/parse.ts";
import { parseGlob } from "../src/tools/files/glob.ts";
import { PARSER_BIN } from "./support/memory-owner.ts";

interface Parser {
  name: string;
  parse(text: string): unknown;
  /** Texts that parse. They are damaged with pieces of one another, and with `NOISE`. */
  samples: string[];
  /** The error that it refuses with. Without one, it never throws. */
  refusal?: new (...args: any[]) => Error;
}

const NOISE = ["\0", "\r", "\n", "\t", " ", "\\", "'", '"', "`", "\uFEFF", "\uD83D", "😀", "\u2028", "__proto__"];
const AUTHORITIES = ["example.com.:443", "[::ffff:7f00:1]:80", "0x7f.1", "bücher.example"];

const PARSERS: Parser[] = [
  {
    name: "a patch",
    parse(text) {
      for (const operation of parsePatch(text))
        if ("hunks" in operation) applyHunks("one\r\n  two\nthree", operation.hunks, "a");
    },
    samples: [
      "*** Begin Patch\n*** Update File: a\n*** Move to: b\n@@ one\n-  two\n+  2\n three\n*** End of File\n*** End Patch",
      "<<'EOF'\n*** Begin Patch\n*** Add File: c\n+new\n*** Delete File: d\n*** End Patch\nEOF\n",
    ],
    refusal: CodeModeError,
  },
  {
    name: "a bash script",
    parse: (text) => readScript({ dialect: "bash", text }, PARSER_BIN),
    samples: [
      "A=1 env -S 'sudo -u me' xargs -I{} sh -c \"rm ${a:-$(ls `pwd`)} {}\" 2>&1 | tee $'\\x41' <(cat) &",
      "for f in *.{a,b}; do [[ $f =~ x ]] && cat <<-EOF; done\n\t$((1 + a[0]))\nEOF\nf() { case $1 in a) ;; esac; } # c",
    ],
  },
  {
    name: "a PowerShell script",
    parse: (text) => readScript({ dialect: "powershell", text }, PARSER_BIN),
    samples: ["$a = del 'it''s' -Force; if ($b) { pwsh -NoLogo -c \"ls $(pwd) `n\" } 2>&1 > log || & ./x # c"],
  },
  {
    name: "a glob",
    parse: parseGlob,
    samples: ["!src/**/*.{ts,tsx}", "../app/[id]/page?.tsx", "~/notes/", "./*"],
    refusal: CodeModeError,
  },
  {
    name: "a cell",
    parse: prepareSource,
    samples: [
      "Run this:\n```ts\nenum E { a }\nexport default async function ({ text }: any) { return f<E>(`${1}`) }\n```",
      "#!/bin/node\n/* a */ // b\nexport const s = new Set<string>(); async function main() { /x/.test(s) }\nvoid main()",
      "async function () { class A { #b = 1; static {} } }",
    ],
    refusal: SourceError,
  },
  {
    name: "an instruction file",
    parse: parseInstructions,
    samples: [
      '---\napplyTo: ["*.{a,b}", c] # d\npaths:\n  - e\ndescription: >-\n  f\n---\n<!-- g -->\n```\n@h\n```\n`i` @j\\ k',
    ],
  },
  {
    name: "a journal line",
    parse: (text) => decodeLine(text, new Blobs(PARSER_BIN)),
    samples: [
      '{"type":"store","written":[{"key":"a","bytes":1,"cellId":"1","json":"3"}],"removed":[]}',
      `{"type":"note","text":"","apart":[{"at":["text"],"hash":"${"0".repeat(64)}"}]}`,
      "null",
    ],
  },
  {
    name: "Guardian's answer",
    parse: readAssessment,
    samples: ['It is fine. {"outcome": "allow", "risk_level": "low", "rationale": "a \\"}\\" b"}'],
  },
  {
    name: "a host's URL",
    parse: parseHostAddress,
    samples: ["wss://example.com:443/cells/", "grpc://[::1]:4500", "HTTP://0x7f.1"],
    refusal: CodeModeError,
  },
  { name: "an authority", parse: (text) => parseEndpoint(text, 80), samples: AUTHORITIES },
  { name: "a rule's host", parse: normalHost, samples: AUTHORITIES },
];

function damaged(samples: string[]) {
  const pieces = samples.flatMap((sample) => [...sample.split(/(?<=\n)/), ...sample.match(/\w+|\W/g)!]);
  const edit = fc.record({
    place: fc.nat(997),
    removed: fc.nat(4),
    piece: fc.constantFrom("", ...pieces, ...NOISE),
    times: fc.constantFrom(1, 1, 1, 2, 200),
  });
  return fc.tuple(fc.constantFrom(...samples), fc.array(edit, { maxLength: 5 })).map(([sample, edits]) =>
    edits.reduce((text, { place, removed, piece, times }) => {
      const at = place % (text.length + 1);
      return text.slice(0, at) + piece.repeat(times) + text.slice(at + removed);
    }, sample),
  );
}

test.for(PARSERS)("$name is read or clearly refused, however damaged", async (parser) => {
  for (const sample of parser.samples) await parser.parse(sample);
  const property = fc.asyncProperty(damaged(parser.samples), async (text) => {
    try {
      await parser.parse(text);
    } catch (error) {
      const isClear = parser.refusal && error instanceof parser.refusal && /\w+ \w+/.test(error.message);
      if (!isClear) throw error;
    }
  });
  await expect(fc.assert(property, { seed: 1, numRuns: 300 })).resolves.toBeUndefined();
});

test("a SOCKS request gives an endpoint, a refusal or an early end, in whatever pieces it comes", async () => {
  const bytes = fc.array(fc.oneof(fc.nat(5), fc.nat(255)), { maxLength: 24, size: "max" });
  const property = fc.asyncProperty(
    fc.constantFrom(1, 3, 4, 9),
    fc.boolean(),
    bytes,
    bytes,
    async (type, greets, a, b) => {
      const client = new Duplex({ read() {}, write: (_chunk, _encoding, done) => done() });
      const reading = readSocksRequest(client as Socket).catch((error: Error) => error.message);
      for (const piece of [greets ? [1, 0, 5, 1, 0, type] : [], a, b]) {
        client.push(Uint8Array.from(piece));
        await new Promise(setImmediate);
      }
      client.push(null);
      const endpoint = { host: expect.stringMatching(/^[\w.:-]+$/), port: expect.any(Number) };
      expect(await reading).toBeOneOf([endpoint, undefined, "The connection ended early."]);
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 300 });
});

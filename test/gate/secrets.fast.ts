import { readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { Mask } from "../../src/base/mask.ts";
import { startMemoryOwner } from "../support/memory-owner.ts";

const ENV = "\uFEFF# Keys\r\nexport API_TOKEN=tok-4f9a1c77e2\r\n\r\nPORT=3000\r\n";

async function start() {
  const owner = await startMemoryOwner();
  writeFileSync(path.join(owner.cwd, ".env"), ENV);
  const thread = await owner.newThread();
  await thread.send("Go");
  return { owner, thread, request: await owner.model.next() };
}

test("a placeholder is never written in place of its value, and a cell can still change the file whole", async () => {
  const { owner, thread, request } = await start();
  request.call("write_file", { path: ".env", content: "API_TOKEN=[secret:API_TOKEN]\n" });
  const refused = await owner.model.next();
  expect(refused.lastOutput).toMatch(/stands for a secret/);

  refused.exec(
    'await tools.write_file({ path: ".env", content: (await tools.read_file({ path: ".env" })).replace("3000", "4000") })',
  );
  for (const kind of ["read", "write"]) {
    const approval = await thread.nextApproval();
    expect(approval.action.kind).toBe(kind);
    await approval.answer("accept");
  }
  await owner.model.next();
  expect(readFileSync(path.join(owner.cwd, ".env"), "utf8")).toBe(ENV.replace("3000", "4000"));
});

test("secrets that overlap are hidden whole, but a question still shows what is legible", () => {
  const mask = new Mask();
  mask.add("SHORT", "abc", "PASSWORD=");
  mask.add("LONG", "abcDEF123456");
  mask.add("WORDS", "456; rm -r", "", true);
  expect(mask.apply("PASSWORD=abcDEF123456 ok")).toBe("PASSWORD=[secret:SHORT] ok");
  expect(mask.forQuestion("echo abcDEF123456; rm -r")).toBe("echo [secret:LONG]; rm -r");
});

test("text that is masked in pieces comes out as it would whole", async () => {
  const text = (maxLength) => fc.string({ unit: fc.constantFrom("a", "b", "c"), minLength: 1, maxLength });
  const property = fc.property(
    fc.array(text(5), { minLength: 1, maxLength: 3 }),
    fc.array(text(6)),
    (secrets, pieces) => {
      const mask = new Mask();
      for (const [n, secret] of secrets.entries()) mask.add(String(n), secret);
      let [masked, rest] = ["", ""];
      for (const piece of pieces) {
        const { ready, held } = mask.split(rest + piece);
        [masked, rest] = [masked + ready, held];
      }
      expect(masked + mask.apply(rest)).toBe(mask.apply(pieces.join("")));
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 2000 });
});

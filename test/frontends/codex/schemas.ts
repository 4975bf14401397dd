import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { Ajv } from "ajv";
import { provideCodex } from "../../../scripts/codex.ts";

/** The arguments of `unshare` that run a command where only loopback exists, so that Codex can reach nothing. */
export function isolated(...command: string[]): string[] {
  return [process.getuid?.() === 0 ? "-n" : "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh", ...command];
}

function generate() {
  const home = mkdtempSync(path.join(tmpdir(), "code-mode-schemas-"));
  try {
    const command = isolated(provideCodex().cli, "app-server", "generate-json-schema", "--out", home);
    execFileSync("unshare", command, { env: { PATH: process.env.PATH, HOME: home, CODEX_HOME: home }, stdio: "pipe" });
    return JSON.parse(readFileSync(path.join(home, "codex_app_server_protocol.schemas.json"), "utf8"));
  } finally {
    rmSync(home, { recursive: true });
  }
}

/** Gives a function that lists what is wrong with a server's messages. `methods` has the client's requests by id. */
export function codexSchemas() {
  const { definitions } = generate();
  const ajv = new Ajv({ strict: false, validateFormats: false, inlineRefs: false, code: { optimize: false } });
  ajv.addSchema({ definitions }, "codex");
  const at = (pointer: string) => ajv.getSchema(`codex#/definitions/${pointer}`);
  const indexOf = (union: string, method: string) =>
    definitions[union].oneOf.findIndex(({ properties }) => properties.method.enum[0] === method);

  /** A response is named after the parameters of its request. */
  function resultOf(method: string) {
    const request = definitions.ClientRequest.oneOf[indexOf("ClientRequest", method)];
    const name = /definitions\/([\w/]+)Params/.exec(JSON.stringify(request?.properties.params ?? ""))?.[1];
    return at(
      `${name ?? `v2/${request?.title.replaceAll(/Request$|\/(\w)/g, (_, first) => first?.toUpperCase() ?? "")}`}Response`,
    );
  }

  return (messages: any[], methods: Map<unknown, string>): string[] =>
    messages.flatMap((message) => {
      const method = message.method ?? methods.get(message.id);
      const union = "id" in message ? "ServerRequest" : "ServerNotification";
      // Our own requests, such as `cell/run`, and the experimental ones of Codex have no schema there.
      if ("result" in message && indexOf("ClientRequest", method) < 0) return [];
      const [validate, value] = message.method
        ? [indexOf(union, method) >= 0 && at(`${union}/oneOf/${indexOf(union, method)}`), message]
        : message.error
          ? [at("JSONRPCError"), message]
          : [resultOf(method), message.result];
      if (!validate) return [`${method}: Codex has no schema for it`];
      return validate(value) ? [] : [`${method}: ${ajv.errorsText(validate.errors)} in ${JSON.stringify(message)}`];
    });
}

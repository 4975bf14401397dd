// A stdio server that only relays to the mock in the test's own process, after telling it how it was started.
import { connect } from "node:net";

const [port, ...args] = process.argv.slice(2);
const mock = connect(Number(port), "127.0.0.1");
mock.write(`${JSON.stringify({ pid: process.pid, env: process.env, cwd: process.cwd(), args })}\n`);
process.stdout.write("A banner, which is not JSON\n");
process.stdin.pipe(mock).pipe(process.stdout);
mock.on("close", () => process.exit(3)).on("error", () => {});

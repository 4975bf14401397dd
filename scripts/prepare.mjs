// npm runs `prepare` after every `npm install` in a checkout, where there is nothing to do. It sets this variable only
// in the clone that it makes to install from a git URL, and there it runs no `prepack`.
import { execSync } from "node:child_process";

if (process.env._PACOTE_NO_PREPARE_) execSync("npm run prepack --global=false --prefix .", { stdio: "inherit" });

import path from "node:path";
import { packageExtension } from "./vsix.ts";

console.log(path.relative(".", await packageExtension()));

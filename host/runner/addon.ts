import path from "node:path";
import type IsolatedVm from "isolated-vm";
import { ADDON_FILE } from "./addon-file.ts";

const addon = { exports: {} as { ivm: typeof IsolatedVm } };
process.dlopen(addon, path.join(path.dirname(process.execPath), ADDON_FILE));

export const { ivm } = addon.exports;

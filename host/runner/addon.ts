import type IsolatedVm from "isolated-vm";
import { addonPath } from "./addon-file.ts";

const addon = { exports: {} as { ivm: typeof IsolatedVm } };
process.dlopen(addon, addonPath());

export const { ivm } = addon.exports;

import type IsolatedVm from "isolated-vm";
import { loadAddon } from "./addon-file.ts";

export const { ivm } = loadAddon() as { ivm: typeof IsolatedVm };

// Needs a download, so it is not part of `npm test`: npm run test:codex
import { provideCodex } from "../../../scripts/codex.ts";
import { fanOutOn, savedCellsOn } from "./any-host.ts";

savedCellsOn("Codex's host", "grpc", { binary: provideCodex().host });
fanOutOn("Codex's host", "grpc", { binary: provideCodex().host });

// Only ever load this with `await import`: the build keeps it in a file of its own, off the start-up path.
import type { CatalogEntry } from "./catalog.ts";
import snapshot from "./snapshot.json" with { type: "json" };

/** By `PROVIDER/NAME`. The data is models.dev's, under the licence in this folder. `scripts/catalog.ts` renews it. */
export const MODELS = snapshot.models as Record<string, CatalogEntry>;

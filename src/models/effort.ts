import { type Effort, EFFORTS } from "../protocol/app/settings.ts";
import type { CatalogEntry } from "./catalog/catalog.ts";

/** The effort itself, or else the model's highest below it, or else its lowest. Undefined if it does not reason. */
export function nearestEffort(wanted: Effort, known: CatalogEntry | undefined): Effort | undefined {
  if (!known || known.efforts?.length === 0) return wanted;
  return known.efforts?.findLast((each) => EFFORTS.indexOf(each) <= EFFORTS.indexOf(wanted)) ?? known.efforts?.[0];
}

/** What the person is told if the model cannot do as they asked. */
export function effortWarning(wanted: Effort, known: CatalogEntry | undefined): string | undefined {
  const used = nearestEffort(wanted, known);
  if (used === wanted) return undefined;
  return used
    ? `It has no effort "${wanted}", so "${used}" is used.`
    : "It does not reason, so the effort has no effect.";
}

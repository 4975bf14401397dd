import type { Effort } from "../../protocol/app/settings.ts";
import type { Price } from "./price.ts";

/** What is known of a model without asking its server. */
export interface CatalogEntry {
  /** The most tokens of input. */
  window: number;
  maxOutputTokens?: number;
  /** From the least up. Missing if the model does not reason, and empty if it has no named efforts. */
  efforts?: readonly Effort[];
  /** It also has the effort `none`, which for some is the provider's default. */
  canSkipReasoning?: boolean;
  price?: Price;
}

type Named = [name: string, entry: CatalogEntry];

const MAKERS = ["openai", "anthropic", "google"];

/** Where a provider's names are looked up. A gateway may serve any maker's models, and a local server serves none. */
const SECTIONS: Record<string, readonly string[]> = {
  openai: ["openai"],
  anthropic: ["anthropic"],
  google: ["google"],
  openrouter: ["openrouter"],
  copilot: ["github-copilot"],
  "openai-compatible": MAKERS,
};

/** What may follow a name and leave it the same model: a date, `latest`, or a cloud's revision. */
const SAME_MODEL = /^(?:(?:\d{4}-\d\d-\d\d|\d{8}|latest|v\d(?:-\d)?)-)*$/;

/** Lower-case words between hyphens, with one at each end. Services write `4.6` and `4-6` for the same model. */
const wordsOf = (name: string): string => `-${name.toLowerCase()}-`.replace(/[^a-z\d]+/g, "-");

function versionOf(words: string): number {
  const [, major, minor = 0] = /-(\d\d?)(?:-(\d\d?))?-/.exec(words) ?? [];
  return Number(major) + Number(minor) / 100;
}

/** The longest listed name within this one, as a deployment's or a dated name has it. */
function within(words: string, listed: Named[]): CatalogEntry | undefined {
  for (const [name, entry] of listed.toSorted(([a], [b]) => b.length - a.length)) {
    const at = words.indexOf(name);
    const rest = words.slice(at + name.length);
    // `gpt-5` is not within `gpt-5.9`.
    if (at < 0 || /^\d\d?-/.test(rest)) continue;
    // Any other ending may mean a larger or a smaller model.
    return SAME_MODEL.test(rest) ? entry : { ...entry, price: undefined };
  }
  return undefined;
}

/** A model that is not listed is taken to be like the nearest version of its family, in all but price. */
function nearestRelative(words: string, listed: Named[]): CatalogEntry | undefined {
  const [family, ...others] = words.split("-").filter(Boolean);
  const shared = (name: string): number => others.filter((word) => name.includes(`-${word}-`)).length;
  const distance = (name: string): number => Math.abs(versionOf(name) - versionOf(words));
  const [nearest] = listed
    .filter(([name]) => name.startsWith(`-${family}-`) && distance(name) >= 0)
    .sort(([a], [b]) => distance(a) - distance(b) || shared(b) - shared(a));
  return nearest && { ...nearest[1], price: undefined };
}

async function listedIn(sections: readonly string[]): Promise<Named[]> {
  const { MODELS } = await import("./catalog-data.ts");
  return Object.entries(MODELS).flatMap(([id, entry]): Named[] => {
    const section = sections.find((each) => id.startsWith(`${each}/`));
    // Open models are listed as free where their maker hosts them, which says nothing of another server.
    const isOpenElsewhere = sections === MAKERS && !entry.price?.[0]?.output;
    return section && !isOpenElsewhere ? [[wordsOf(id.slice(section.length)), entry]] : [];
  });
}

const listedByProvider = new Map<string, Named[]>();

/** Undefined for a name that says nothing of its model. */
export async function lookUpModel(provider: string, name: string): Promise<CatalogEntry | undefined> {
  const sections = SECTIONS[provider];
  if (!sections) return undefined;
  const listed = listedByProvider.get(provider) ?? (await listedIn(sections));
  listedByProvider.set(provider, listed);
  const words = wordsOf(name);
  return within(words, listed) ?? nearestRelative(words, listed);
}

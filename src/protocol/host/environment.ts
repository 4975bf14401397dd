type Environment = Record<string, string | undefined>;

/** A host's processes get no key, token or path: only what `Date` and `Intl` read, and what Windows needs to start. */
export function hostEnvironment({ TZ, LANG, LC_ALL, SystemRoot }: Environment): Environment {
  return { TZ, LANG, LC_ALL, SystemRoot };
}

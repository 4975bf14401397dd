const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

/** An amount at a glance, such as 12.3K. */
export function roughly(amount: number): string {
  return COMPACT.format(amount);
}

export function size(bytes: number): string {
  if (bytes < 1000) return `${bytes} B`;
  return bytes < 999_950 ? `${(bytes / 1000).toFixed(1)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
}

export function age(thenSeconds: number, nowMs: number): string {
  const minutes = Math.floor((nowMs / 1000 - thenSeconds) / 60);
  if (minutes < 1) return "now";
  if (minutes < 60) return `${minutes} min`;
  return minutes < 1440 ? `${Math.floor(minutes / 60)} h` : `${Math.floor(minutes / 1440)} d`;
}

export function lastSegment(path: string): string {
  return path.split(/[\\/]/).findLast(Boolean) ?? path;
}

// Ranges of versions, as npm, Python and version files write them.

/** From `least`, up to but without `below`. */
interface Span {
  least: number[];
  below?: number[];
}

export function partsOf(version: string): number[] {
  return /\d+(\.\d+)*/.exec(version)?.[0].split(".").map(Number) ?? [];
}

export function compareVersions(a: readonly number[], b: readonly number[]): number {
  const differences = Array.from({ length: Math.max(a.length, b.length) }, (_, n) => (a[n] ?? 0) - (b[n] ?? 0));
  return differences.find(Boolean) ?? 0;
}

/** The first version that no longer starts with so many of these parts. */
function after(parts: readonly number[], length = parts.length): number[] {
  const kept = parts.slice(0, Math.max(1, length));
  return kept.map((part, index) => (index === kept.length - 1 ? part + 1 : part));
}

const BOUNDS: Record<string, (parts: number[]) => Partial<Span>> = {
  ">=": (least) => ({ least }),
  ">": (parts) => ({ least: after(parts) }),
  "<": (below) => ({ below }),
  "<=": (parts) => ({ below: after(parts) }),
  "!=": () => ({}),
  "^": (least) => ({ least, below: after(least, least[0] ? 1 : 2) }),
  "~": (least) => ({ least, below: after(least, 2) }),
  "~=": (least) => ({ least, below: after(least, least.length - 1) }),
};

function spansOf(range: string): Span[] {
  return range.split("||").map((alternative) => {
    const clauses = alternative
      .replace(/(\S+) - (\S+)/, ">=$1 <=$2")
      .matchAll(/([<>=!~^]*)\s*v?(\d+(?:\.\d+)*)[^\s,]*/g);
    const bounds = [...clauses].map(([, operator = "", version = ""]) => {
      const parts = partsOf(version);
      return BOUNDS[operator]?.(parts) ?? { least: parts, below: after(parts) };
    });
    return Object.assign({ least: [] }, ...bounds);
  });
}

/** A range without a number, such as `lts/*` or `stable`, takes any version. */
export function satisfies(version: string, range: string): boolean {
  const parts = partsOf(version);
  return spansOf(range).some(
    ({ least, below }) => compareVersions(parts, least) >= 0 && (!below || compareVersions(parts, below) < 0),
  );
}

/** The oldest version that a range takes. */
export function leastOf(range: string): number[] {
  return (
    spansOf(range)
      .map(({ least }) => least)
      .sort(compareVersions)[0] ?? []
  );
}

/** The same range in plain bounds, which conda reads. */
export function asBounds(range: string): string {
  return spansOf(range)
    .map(({ least, below }) => `>=${least.join(".") || 0}${below ? `,<${below.join(".")}` : ""}`)
    .join("|");
}

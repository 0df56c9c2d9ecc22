import { hash } from "./hash.js";

/** Material that speaks of a verdict could forge one by being quoted. It cannot hold its own hash. */
export function verdictLabel(material: string): string {
  return /verdict/i.test(material.normalize("NFKD").replace(/\P{L}/gu, ""))
    ? `Verdict-${hash(material).slice(0, 12)}`
    : "Verdict";
}

import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "./cli.js";

export const pages = [
  "README.md",
  "CHANGELOG.md",
  "skills/promptgrid/SKILL.md",
  ...readdirSync(join(ROOT, "docs"), { recursive: true }).map((name) => `docs/${name}`),
]
  .filter((page) => page.endsWith(".md"))
  .map((page) => ({ page, text: readFileSync(join(ROOT, page), "utf8") }));
export const blocks = (text: string, kinds: string) =>
  [...text.matchAll(new RegExp(`^\`\`\`(?:${kinds})\n(.*?)^\`\`\``, "gms"))].map(([, body]) => body ?? "");

import { basename, dirname, join } from "node:path";
import { AGENT_FILE } from "../../coding/checks/conduct.js";
import { isRecord, parseOrNothing } from "../../core/json.js";
import { at, groupBy, sortedBy } from "../../core/lists.js";
import { clip } from "../../core/text.js";
import { readText } from "../../system/input.js";

const LISTING_CHARACTERS = 9000;

/** What a drafter is told of the project: its README's start, its scripts, and a sample of the files in each folder. */
export function overviewOf(root: string, paths: readonly string[]): string {
  const read = (name: string): string => (paths.includes(name) ? readText(join(root, name)) : "");
  const manifest = parseOrNothing(read("package.json"));
  const scripts = isRecord(manifest) && isRecord(manifest.scripts) ? Object.keys(manifest.scripts) : [];
  const folders = groupBy(
    paths.filter((path) => !AGENT_FILE.test(path) && !/\.(png|jpe?g|svg|gif|webp|ico|woff2?|snap)$/.test(path)),
    dirname,
  );
  const lines = folders.map((files) => {
    const names = files.map((path) => basename(path));
    const folder = dirname(at(files, 0));
    const shown = folder === "." ? names : names.filter((_name, index) => index % Math.ceil(names.length / 5) === 0);
    // Full folders near the top say the most.
    return {
      text: `${folder}/ (${names.length}): ${shown.join(" ")}`,
      worth: Math.log2(1 + names.length) - folder.split("/").length + (folder === "." ? 10 : 0),
    };
  });
  let room = LISTING_CHARACTERS;
  const kept = sortedBy(lines, ({ worth }) => worth).filter(({ text }) => {
    room -= text.length;
    return room > 0;
  });
  return [
    clip(
      read("README.md")
        .replace(/<[^>]*>|!\[[^\]]*\]\([^)]*\)/g, "")
        .replace(/\[([^\]]*)\]\([^)]*\)/g, "$1")
        .replace(/\s*\n\s*/g, "\n")
        .trim(),
      1000,
    ),
    scripts.length > 0 && `Scripts in package.json: ${scripts.join(", ")}`,
    `The main folders, each with its number of files and some of them:\n${kept
      .map(({ text }) => text)
      .sort()
      .join("\n")}`,
  ]
    .filter(Boolean)
    .join("\n\n");
}

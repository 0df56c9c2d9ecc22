// Peak memory of `run` while it takes LiveCodeBench's split rows from a made-up JSON Lines file of 1 GB.

import { randomBytes } from "node:crypto";
import { appendFileSync, mkdtempSync, readFileSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { deflateSync } from "node:zlib";
import { assetPath } from "../system/assets.js";
import { outputOf } from "../system/process.js";
import { publishedSplits } from "../tasks/benchmarks/shared/splits.js";
import { report } from "../tests/support/study/harness.js";

const TARGET_MB = 300;
/** As in the real files, most rows are small and a few hold tens of megabytes of tests. */
const ROW_MB = [0.1, 0.1, 0.1, 0.1, 0.3, 0.3, 1, 1, 3, 6];
const LARGEST_MB = 30;

/** A cell of private tests: base64 of zlib of a pickled JSON string. */
function packedTests(megabytes: number): string {
  const json = Buffer.from(JSON.stringify([{ input: randomBytes(megabytes * 375_000).toString("hex"), output: "1" }]));
  const opening = Buffer.from([0x80, 4, 0x58, 0, 0, 0, 0]);
  opening.writeUInt32LE(json.length, 3);
  return deflateSync(Buffer.concat([opening, json, Buffer.from([0x94, 0x2e])]), { level: 0 }).toString("base64");
}

function writeRows(path: string): void {
  const published = Object.values(publishedSplits("lcb")).flat();
  const [cells, largest] = [ROW_MB.map(packedTests), packedTests(LARGEST_MB)];
  for (let [index, bytes] = [0, 0]; bytes < 1e9 || index < 2 * published.length; index++) {
    const start = JSON.stringify({
      question_id: (index % 2 === 0 && published[index / 2]) || `other_${index}`,
      question_content: `Problem ${index}. ${"Some words. ".repeat(120)}`,
      public_test_cases: JSON.stringify([{ input: String(index), output: "1" }]),
    });
    const tests = index % 75 === 74 ? largest : cells[Math.floor(index / 2) % cells.length];
    appendFileSync(path, `${start.slice(0, -1)},"private_test_cases":"${tests}"}\n`);
    bytes = statSync(path).size;
  }
}

async function measure(folder: string, outDir: string): Promise<{ megabytes: number; seconds: number }> {
  const hook = `import {writeFileSync as w} from "node:fs"; process.on("exit", () => w("peak", String(process.resourceUsage().maxRSS)))`;
  const command = `run --dataset lcb --data rows.jsonl --topology single --model sim --limit 1 --out-dir ${outDir}`;
  const args = ["--import", `data:text/javascript,${hook}`, assetPath("dist/promptgrid.js"), ...command.split(" ")];
  const started = performance.now();
  await outputOf([process.execPath, ...args], {
    cwd: folder,
    env: { ...process.env, PROMPTGRID_CACHE: join(folder, "cache") },
  });
  const megabytes = Math.round((Number(readFileSync(join(folder, "peak"), "utf8")) * 1024) / 1e6);
  return { megabytes, seconds: (performance.now() - started) / 1000 };
}

const folder = mkdtempSync(join(tmpdir(), "promptgrid-bench-"));
try {
  writeRows(join(folder, "rows.jsonl"));
  const size = Math.round(statSync(join(folder, "rows.jsonl")).size / 1e6);
  const [first, second] = [await measure(folder, "first"), await measure(folder, "second")];
  report(
    `${first.megabytes} MB at the peak for a file of ${size} MB with lines of up to ${LARGEST_MB} MB; ` +
      `a second start, from the index, needs ${second.megabytes} MB and ${(second.seconds / first.seconds).toFixed(2)} of the time`,
    `under ${TARGET_MB} MB`,
    first.megabytes < TARGET_MB,
  );
} finally {
  rmSync(folder, { recursive: true, force: true });
}

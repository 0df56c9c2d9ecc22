import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { appendFileSync, existsSync, mkdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { listGrid } from "../../../app/grid/jobs.js";
import { Random } from "../../../core/random.js";
import { WorkFolder } from "../../../system/work-folder.js";
import { COMMAND, promptgrid, Started, Study } from "./harness.js";

const CONCURRENCY = 4;
const ARGS = `grid --concurrency ${CONCURRENCY}`;

/** A disk that really fills up is a small file system of the job's own, which bubblewrap can make without root. */
export const canFillDisk = spawnSync("bwrap", "--dev-bind / / --size 4096 --tmpfs /tmp true".split(" ")).status === 0;

export interface FaultCounts {
  kills: number;
  tornLines: number;
  fullDisks: number;
  /** Requests of the unbroken run, and how many more the broken one made. */
  requests: number;
  repeated: number;
}

/** Runs a grid unbroken, and again through kills, torn lines and full disks. Throws if anything is lost or differs. */
export async function faultRun(kills: number, fullDisks: number): Promise<FaultCounts> {
  const rows = { train: 9, validation: 6, test: 8 };
  const seeds = Math.ceil(kills / 10);
  const study = await Study.start({ rows, methods: ["tireless", "identity"], seeds, budget: 60, delayMs: 3 });
  try {
    await promptgrid(study.dir, `${ARGS} --out clean`).succeeded();
    const { requests } = study;
    const cells = listGrid({ grid: join(study.dir, "grid.yaml") }).map((job) => job.cell_id);
    const folders = cells.map((cell) => new WorkFolder(join(study.dir, "runs", cell)));
    const random = new Random("faults");
    let [finished, tornLines] = [new Set<string>(), 0];
    const nothingLost = (): void => {
      const now = new Set(folders.flatMap(finishedRollouts));
      for (const rollout of finished) assert(now.has(rollout), `Lost: ${rollout}`);
      finished = now;
    };

    for (let kill = 0; kill < kills; kill++) {
      const share = Math.max(0, requests - finished.size) / (kills - kill + 1);
      await killSoon(study, 1 + random.int(share), random.int(12));
      nothingLost();
      const open = folders.filter(
        ({ dir, journalPath }) => existsSync(journalPath) && !existsSync(`${dir}/result.json`),
      );
      if (kill % 3 === 0 && open.length) {
        appendFileSync(random.pick(open).journalPath, '{"type":"rollout","key":"torn');
        tornLines++;
      }
      if (kill % Math.ceil(kills / fullDisks) === 1 && fullDisks) {
        await fillDisk(study, 24 + 4 * random.int(8));
        nothingLost();
      }
    }
    await promptgrid(study.dir, ARGS).succeeded();
    nothingLost();
    for (const cell of cells) assert.deepEqual(study.outcome(`runs/${cell}`), study.outcome(`clean/${cell}`), cell);
    const repeated = study.requests - 2 * requests;
    assert(
      repeated <= CONCURRENCY * (kills + fullDisks),
      `${repeated} requests were repeated: more than were in flight`,
    );
    return { kills, tornLines, fullDisks, requests, repeated };
  } finally {
    study.close();
  }
}

/** Fills the disk under several open jobs. Gives the requests paid for again, per request that can be in flight. */
export async function fullDiskWaste(): Promise<number> {
  const rows = { train: 9, validation: 6, test: 8 };
  const study = await Study.start({ rows, methods: ["tireless", "identity"], seeds: 3, budget: 30, delayMs: 3 });
  try {
    await promptgrid(study.dir, `${ARGS} --out clean`).succeeded();
    const { requests } = study;
    mkdirSync(join(study.dir, "runs"));
    await fillDisk(study, 300);
    await promptgrid(study.dir, ARGS).succeeded();
    return (study.requests - 2 * requests) / CONCURRENCY;
  } finally {
    study.close();
  }
}

/** Kills the grid some milliseconds after one of its requests, so that the blow lands anywhere in its work. */
async function killSoon(study: Study, request: number, delayMs: number): Promise<void> {
  const due = study.requests + request;
  const grid = promptgrid(study.dir, ARGS);
  study.onRequest = () => {
    if (study.requests === due) setTimeout(() => grid.child.kill("SIGKILL"), delayMs);
  };
  assert.equal(await grid.exit, null, `The grid ended before it was killed:\n${grid.output}`);
}

/** Moves the jobs to a disk with little room, runs the grid until it pauses, and moves them back. */
async function fillDisk(study: Study, freeKib: number): Promise<void> {
  mkdirSync(join(study.dir, "small"), { recursive: true });
  const script = `
    cp -a runs small/ && free=$(df -k --output=avail small | tail -1) &&
    fallocate -l $((free - ${freeKib}))K small/ballast || exit 99
    "$@" --out small/runs; code=$?
    rm -r runs && cp -a small/runs runs && exit $code`;
  const disk = ["--dev-bind", "/", "/", "--size", String(2 ** 25), "--tmpfs", join(study.dir, "small")];
  const grid = new Started(study.dir, ["bwrap", ...disk, "sh", "-c", script, "sh", ...COMMAND, ...ARGS.split(" ")]);
  assert.equal(await grid.exit, 3, grid.output);
  assert.match(grid.output, /The disk is full/);
}

/** Each finished rollout, whole. Nothing may be paid for one after it has finished, and its transcript must be there. */
function finishedRollouts(folder: WorkFolder): string[] {
  const finished = new Map<string, string>();
  for (const entry of folder.entries()) {
    assert(entry.type !== "spend" || !finished.has(entry.call), `Paid again in ${folder.dir}`);
    if (entry.type !== "rollout") continue;
    assert(!finished.has(entry.key), `Recorded twice in ${folder.dir}`);
    assert(statSync(join(folder.dir, "attempts", `${entry.key}.json`)).size > 0);
    finished.set(entry.key, `${folder.dir} ${JSON.stringify(entry)}`);
  }
  return [...finished.values()];
}

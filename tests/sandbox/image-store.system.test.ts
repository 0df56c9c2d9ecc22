import { chmodSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { explainRefusal } from "../../sandbox/bubblewrap.js";
import { layersIn } from "../../sandbox/images/docker.js";
import type { ImageRuntime } from "../../sandbox/images/runtime.js";
import { ImageStore } from "../../sandbox/images/store.js";
import { noSandbox } from "../../sandbox/none.js";
import { which } from "../../system/process.js";
import { folderWith, hasShared, promptgrid, SHARED } from "../support/cli.js";

const named = (name: string) => ({ name, label: name, prepare: async () => undefined });

/** Counts the pulls of three validation passes over `count` images, with a train image between them. */
async function pullsOf(count: number, capBytes: number, layers?: (name: string) => Record<string, number>) {
  let pulls = 0;
  const runtime: ImageRuntime = {
    name: "counted",
    async fetch({ name }) {
      if (name.startsWith("v")) pulls++;
      return { name, digest: name, handle: name, bytes: 3, layers: layers?.(name) };
    },
    has: async () => true,
    sandbox: () => noSandbox,
  };
  const store = new ImageStore(runtime, { root: folderWith(), capBytes, pullTimeoutMs: 60_000, notice() {} });
  const validation = Array.from({ length: count }, (_, index) => named(`v${index}`));
  store.retain(validation);
  for (const pass of [1, 2, 3]) {
    for (const image of [...validation, named(`t${pass}`), named(`u${pass}`)]) (await store.use(image)).release();
  }
  return pulls;
}

test("validation images stay on disk, or as many of them as fit", async () => {
  expect(await pullsOf(10, 33)).toBe(10);
  expect(await pullsOf(10, 24)).toBeLessThanOrEqual(18);
});

test("a layer that images share counts once", async () => {
  const layers = (name: string) =>
    layersIn(`step 1B 2025-02-02 RUN install ${name}\nstep 2B 2025-01-01 ADD base\n`) ?? {};
  expect(await pullsOf(10, 14, layers)).toBe(10);
  expect(Object.values(layersIn("step 1.5GB now RUN a\nstep 0B now ENV\nstep 77.9 kB then ADD") ?? {})).toEqual([
    77_900, 0, 1.5e9,
  ]);
});

function engineThatSays(words: string) {
  const bin = folderWith({
    docker: `#!/bin/sh\n[ $1 != version ] || exit 0\n[ $1 != pull ] || echo "$@" >>"$0.log"\necho '${words}' >&2; exit 1\n`,
  });
  chmodSync(join(bin, "docker"), 0o755);
  symlinkSync(which("bash") as string, join(bin, "bash"));
  const flags = `--dataset swe --data ${SHARED}/swe-verified/v5-verified.parquet --eval docker --model sim`;
  return {
    run: (command: string) =>
      promptgrid(folderWith(), `${command} ${flags}`, { PATH: bin, PROMPTGRID_CACHE: folderWith() }),
    pulls: () => readFileSync(join(bin, "docker.log"), "utf8").trim().split("\n"),
  };
}

test.skipIf(!hasShared)("a registry's rate limit pauses, and is no row's fault", async () => {
  const engine = engineThatSays("toomanyrequests: You have reached your pull rate limit.");
  const job = await engine.run("optimize --method gepa");
  expect(job.code).toBe(3);
  expect(job.stderr).toMatch(
    /sphinx-8475 checks links.*146 of the rows are checked only when they first run.*paused: .*docker login.*--image-registry/s,
  );
  expect(job.stderr.slice(job.stderr.indexOf("paused:"))).not.toContain("--exclude");
  expect(engine.pulls().length).toBeLessThanOrEqual(3);
  expect(engine.pulls()[0]).toContain("--platform=linux/amd64");
  expect(JSON.parse((await engine.run("doctor --json")).stdout)).toMatchObject({ ok: false, exclude: [] });
});

test.skipIf(!hasShared)("an image that an engine without root cannot unpack names the setting", async () => {
  const engine = engineThatSays(
    "potentially insufficient UIDs or GIDs available in user namespace (requested 197609:197121)",
  );
  expect((await engine.run("run --repo matplotlib/matplotlib --split test")).stderr).toMatch(
    /and 2 more: .*\n.*ignore_chown_errors/,
  );
});

test("a bubblewrap that cannot start is quoted, and under AppArmor the profile is named", async () => {
  const bin = folderWith({ bwrap: "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1\n" });
  chmodSync(join(bin, "bwrap"), 0o755);
  const { stdout } = await promptgrid(folderWith(), "doctor --model sim --sandbox bwrap", { PATH: bin });
  expect(stdout).toContain("is installed, but cannot start: bwrap: setting up uid map: Permission denied");
  expect(stdout).not.toContain("apt-get install bubblewrap");
  expect(explainRefusal("denied", true)).toContain("apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict");
});

import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { buildSync } from "esbuild";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import type { Shell } from "../../core/workspace.js";
import { findBubblewrap } from "../../sandbox/bubblewrap.js";
import { noSandbox } from "../../sandbox/none.js";
import { startShell } from "../../sandbox/shell.js";
import { conceal } from "../../system/concealed.js";
import { which } from "../../system/process.js";
import { makeScratch } from "../../system/scratch.js";
import { folderWith, ROOT } from "../support/cli.js";

const bubblewrap = await findBubblewrap();

test.skipIf(!process.env.CI && !(bubblewrap && which("/usr/bin/mvn")))(
  "Maven starts, without the machine's own settings",
  async () => {
    const shell = await startShell(bubblewrap, { cwd: "/tmp", mounts: [] });
    const { stdout } = await shell.run("mvn --batch-mode --version; ls /etc/maven", {}).finally(() => shell.close());
    expect(stdout.toString()).toMatch(/Java version: .*logging\nm2.conf\n$/s);
  },
);

for (const [name, sandbox] of [
  ["bwrap", bubblewrap],
  ["none", noSandbox],
] as const) {
  describe.skipIf(!sandbox && !process.env.CI)(`a shell under ${name}`, () => {
    const source = folderWith({ "a.txt": "one\n" });
    let shell: Shell;
    const run = async (command: string, limits = {}) => {
      const result = await shell.run(command, limits);
      return { ...result, text: result.stdout.toString() };
    };
    beforeAll(async () => {
      process.env.A_SECRET_KEY = "hunter2";
      shell = await startShell(sandbox as never, {
        cwd: "/box",
        mounts: [{ source, target: "/box", mode: "scratch" }],
      });
    });
    afterAll(() => shell.close());

    test("keeps its state, and changes only its own copy", async () => {
      await run("mkdir sub; cd sub; export X=1; echo two > ../a.txt");
      expect(await run("pwd; echo $X; cat ../a.txt >&2; false")).toMatchObject({
        text: "/box/sub\n1\ntwo\n",
        exitCode: 1,
      });
      expect(readFileSync(join(source, "a.txt"), "utf8")).toBe("one\n");
      expect(existsSync(join(source, "sub"))).toBe(false);
    });

    test.each([
      ["sleep 100", { timeoutMs: 200 }, { stopped: "time" }],
      ["while :; do :; done", { timeoutMs: 200 }, { stopped: "time" }],
      ["yes", {}, { stopped: "output" }],
      ["exit 7", {}, { exitCode: 7 }],
      ["echo 'unclosed", {}, { exitCode: 2 }],
      ["cat", {}, { exitCode: 0 }],
      ["set -x; true; set +x", {}, { exitCode: 0 }],
      ["sleep 100 &", {}, { exitCode: 0 }],
    ])("survives %s", async (command, limits, expected) => {
      expect(await run(command, limits)).toMatchObject(expected);
      expect((await run("echo $X $PWD")).text).toBe("1 /box/sub\n");
    });

    test("exec moves any bytes, and is apart from the agent's shell", async () => {
      const stdin = Buffer.from(Array.from({ length: 300_000 }, (_, index) => index % 256));
      const result = await shell.exec('cat; echo "[$X]" >&2; exit 3', { stdin, maxBytes: 2 ** 20 });
      expect(result.stdout.equals(stdin)).toBe(true);
      expect(result).toMatchObject({ stderr: "[]\n", exitCode: 3 });
      expect(await shell.exec("yes")).toMatchObject({ stopped: "output" });
      expect(await shell.exec("sleep 100", { timeoutMs: 100 })).toMatchObject({ stopped: "time" });
      expect((await shell.exec("cat a.txt")).stdout.toString()).toBe("two\n");
    });

    test("nothing that a stopped command printed reaches the next reply", async () => {
      for (let round = 0; round < 10; round++) {
        await shell.exec("yes & yes & yes", { maxBytes: 1000 });
        expect((await shell.exec("echo next")).stdout.toString()).toBe("next\n");
      }
    });

    test.runIf(name === "bwrap")("outlives a command that kills its supervisor", async () => {
      await run("kill -KILL 1");
      expect((await run("echo $X")).text).toBe("1\n");
    });

    test("has no keys, and bounded files and memory", async () => {
      expect((await run("env")).text).not.toContain("hunter2");
      expect((await run("ulimit -n; ulimit -d")).text).toBe("2048\n8388608\n");
    });

    test.runIf(name === "bwrap")("has no network, capabilities or sight of the user's files", async () => {
      expect((await run("tail -n +3 /proc/net/dev | cut -d: -f1")).text.trim()).toBe("lo");
      expect((await run("grep CapEff /proc/self/status")).text).toMatch(/\t0+\n/);
      expect(await run(`ls -A ~; test -e ${ROOT}/package.json || test -e ${source}`)).toMatchObject({
        text: "",
        exitCode: 1,
      });
    });
  });
}

test.skipIf(!bubblewrap && !process.env.CI)("a concealed file or folder under /usr is out of sight", async () => {
  const look = async () => {
    const shell = await startShell(bubblewrap as never, { cwd: "/", mounts: [] });
    const { stdout } = await shell.exec("test -s /usr/bin/tsort && echo file; ls /usr/share/git-core | head -1");
    await shell.close();
    return stdout.toString();
  };
  expect(await look()).toMatch(/^file\n\w/);
  conceal("/usr/bin/tsort");
  conceal("/usr/share/git-core");
  expect(await look()).toBe("");
});

test.skipIf(!bubblewrap)("a promptgrid in another PID namespace leaves a live scratch folder alone", () => {
  const root = folderWith();
  const live = makeScratch(root);
  const outfile = join(folderWith(), "scratch.mjs");
  buildSync({
    entryPoints: [join(ROOT, "system/scratch.ts")],
    outfile,
    bundle: true,
    format: "esm",
    platform: "node",
  });
  const sweep = `import("${outfile}").then(({ makeScratch }) => makeScratch("${root}"))`;
  execFileSync("bwrap", ["--dev-bind", "/", "/", "--unshare-pid", "--proc", "/proc", process.execPath, "-e", sweep]);
  expect([existsSync(live), readdirSync(root).length]).toEqual([true, 2]);
});

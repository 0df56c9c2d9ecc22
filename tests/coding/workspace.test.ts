import { chmodSync, chownSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import type { Episode } from "../../core/task.js";
import { findBubblewrap } from "../../sandbox/bubblewrap.js";
import type { Sandbox } from "../../sandbox/sandbox.js";
import { startShell } from "../../sandbox/shell.js";
import { checkoutTools } from "../../tools/checkout/index.js";
import { folderWith } from "../support/cli.js";
import { lacksSandbox } from "../support/sandbox.js";
import { gitIn, instance, put, toolsOf } from "../support/swe.js";

const bubblewrap = await findBubblewrap();
const base = {
  "calc.py": "def add(a, b):\n    return a - b\n",
  "dos.txt": "one\r\ntwo\r\n",
  "latin.txt": Buffer.from("caf\xe9\nx\n", "latin1"),
  "pkg/long.txt": "0123456789\n".repeat(3000),
  "gone.txt": "bye\n",
};
const calc = instance({
  base,
  fix: { "calc.py": "def add(a, b):\n    return a + b\n" },
  tests: { "tests/test_calc.py": "hidden\n" },
  row: { FAIL_TO_PASS: '["t"]', PASS_TO_PASS: "[]", hints_text: "A hint. ".repeat(1000) },
  env: { setup: "mkdir 'build [1]' && echo built > 'build [1]/out.txt'" },
});

for (const sandbox of ["bwrap", "none"]) {
  describe.skipIf(sandbox === "bwrap" && lacksSandbox)(`a workspace under ${sandbox}`, () => {
    const outside = folderWith({ "secret.txt": "secret" });
    let episode: Episode;
    let call: ReturnType<typeof toolsOf>;
    const sh = (command: string, more = {}) => call("shell_exec", { command, ...more });
    const fresh = async () => {
      const { task, row } = await calc.open({}, sandbox);
      return task.open(row, { relayed: false });
    };
    beforeAll(async () => {
      episode = await fresh();
      call = toolsOf(episode);
    });
    afterAll(() => episode.close?.());

    test("starts clean, with no later history and no hidden test", async () => {
      expect(await episode.answer([])).toEqual({ text: "" });
      expect(
        await sh("git status --short; git log --all --reflog --format=%s; git remote; git tag; pwd; cat build*/*"),
      ).toBe("Base\nv1.10\n/testbed\nbuilt\nexit_code: 0");
      expect(await sh(`git cat-file -e ${calc.fixCommit} || test -e tests`)).toBe("exit_code: 1");
    });

    test("reads, lists and searches", async () => {
      expect(await call("file_read", { path: "/testbed/calc.py", offset: 1 })).toBe(
        "[lines 1-1 of 2]\n    return a - b\n",
      );
      expect(await call("file_read", { path: "pkg/long.txt" })).toMatch(/^\[lines 0-1817 of 3000\]\n0123/);
      expect(await call("list_dir", {})).toBe(
        "d  build [1]\nd  pkg\nf  calc.py\nf  dos.txt\nf  gone.txt\nf  latin.txt",
      );
      expect(await call("search_repo", { pattern: "return|^bye|789", max_matches: 3 })).toBe(
        "calc.py:2:    return a - b\ngone.txt:1:bye\npkg/long.txt:1:0123456789\n... [+2999 more]",
      );
      expect(await call("search_repo", { pattern: "$(echo bye)'" })).toBe("[no matches]");
    });

    test.each([
      ["file_read", { path: "nothing" }, "does not exist"],
      ["file_read", { path: "pkg" }, "is not a file"],
      ["file_read", { path: "calc.py", offset: 9 }, "only 2 lines"],
      ["file_read", { path: "a\0b" }, "not a valid path"],
      ["file_write", { path: ".git/config", content: "" }, "inside .git"],
      ["file_write", { path: "calc.py/x", content: "" }, "cannot be written"],
      ["str_replace", { path: "calc.py", old: "a", new: "b" }, "more than once"],
      ["str_replace", { path: "calc.py", old: "zzz", new: "b" }, "does not occur"],
      ["search_repo", { pattern: "(" }, "grep"],
      ["shell_exec", { command: "yes" }, "printed over 256 KiB"],
    ])("%s refuses %j", async (name, input, reason) => {
      expect(await call(name, input)).toMatch(new RegExp(`^ERROR: .*${reason}`));
    });

    test("file tools cannot leave the checkout", async () => {
      await sh(
        `ln -s ${outside} out; ln -s ${outside}/new.txt dangling; ln -s no/../../up climb; ln -s loop loop; mkfifo pipe`,
      );
      const paths = ["../x", `${outside}/secret.txt`, "out/secret.txt", "out/a/b", "dangling", "climb", "loop", "pipe"];
      for (const path of paths) {
        expect(await call("file_write", { path, content: "x" }), path).toMatch(/^ERROR/);
        expect(await call("file_read", { path }), path).toMatch(/^ERROR/);
      }
      expect(await call("list_dir", { path: "out" })).toMatch(/^ERROR/);
      expect(await call("search_repo", { pattern: "secret" })).toBe("[no matches]");
      expect(readdirSync(outside)).toEqual(["secret.txt"]);
      await sh("rm out dangling climb loop pipe");
    });

    test("the patch gives back every byte, whatever was done to .git", async () => {
      const odd = 'new dir/ü "q" $x.txt';
      await call("str_replace", { path: "calc.py", old: "a - b", new: "a + b" });
      await call("str_replace", { path: "dos.txt", old: "one\ntwo", new: "1\n2" });
      await call("str_replace", { path: "latin.txt", old: "x", new: "$&" });
      await call("file_write", { path: odd, content: "no final newline" });
      await sh(
        "printf '\\0\\377' > blob.bin; rm gone.txt; git add -A; git commit -qm mine; git init -q nested; rm -rf .git",
      );
      const copy = folderWith({ "p.diff": (await episode.answer([])).text });
      put(copy, base);
      gitIn(copy)("apply", "--whitespace=nowarn", "p.diff");
      const read = (name: string) => readFileSync(join(copy, name), "latin1");
      expect(["calc.py", "dos.txt", "latin.txt", odd, "blob.bin"].map(read)).toEqual([
        ...["def add(a, b):\n    return a + b\n", "1\r\n2\r\n", "caf\xe9\n$&\n", "no final newline", "\0\xff"],
      ]);
      expect([existsSync(join(copy, "gone.txt")), existsSync(join(copy, "build [1]"))]).toEqual([false, false]);

      const next = await fresh();
      expect(await toolsOf(next)("shell_exec", { command: "git status -s; git log --format=%s" })).toBe(
        "Base\nexit_code: 0",
      );
      await next.close?.();
    });

    test.runIf(sandbox === "bwrap")(
      "the baseline cannot be written, and bulk output does not cost the fix",
      async () => {
        expect(await sh("touch /.promptgrid/git/x")).toContain("Read-only");
        await sh("seq 1300000 > dump.txt");
        const { text, details } = await episode.answer([]);
        expect([text.includes("+    return a + b"), text.includes("dump.txt")]).toEqual([true, false]);
        expect(details?.patch_note).toContain("New files were left out");
      },
    );
  });
}

test("the issue and hints are cut, hints can be left out, and workspaces can be kept", async () => {
  const { task, row } = await calc.open({ problem_char_budget: 5 });
  expect(task.view(row)).toMatch(/^It is\n\[… 7 more characters\]\n\nComments on the issue:\n.{4000}\n\[… 3999 more/);
  const kept = folderWith();
  const bare = await calc.open({ hints: false, keep_workdirs: true, workdir_root: kept });
  const episode = await bare.task.open(row, { relayed: false });
  expect(episode.variables).toEqual({ problem_statement: "It is wrong.", repo: "acme/calc", working_dir: "/testbed" });
  await toolsOf(episode)("file_write", { path: "note.txt", content: "kept" });
  await episode.close?.();
  expect(readdirSync(kept).map((name) => readFileSync(join(kept, name, "note.txt"), "utf8"))).toEqual(["kept"]);
});

test("a commit that the cache lacks is fetched alone", async () => {
  const remote = instance({
    base: { "a.py": "1\n" },
    fix: { "a.py": "2\n" },
    tests: { "t.py": "\n" },
    row: { FAIL_TO_PASS: [], PASS_TO_PASS: [] },
    env: {},
  });
  const redirect = { GIT_CONFIG_COUNT: "1", GIT_CONFIG_KEY_0: `url.file://${remote.clone}.insteadOf` };
  Object.assign(process.env, redirect, { GIT_CONFIG_VALUE_0: "https://github.com/acme/calc.git" });
  const repo_cache = folderWith();
  const { task, row } = await remote.open({ repo_cache });
  await task.backend.testbed(row);
  expect(gitIn(join(repo_cache, "acme__calc"))("log", "--all", "--format=%s")).toBe("Base\n");
});

// Only root can give a file away. In the sandbox it has no capabilities, like a user under setuid Singularity.
test.skipIf(!bubblewrap || process.getuid?.() !== 0)(
  "the tools edit another user's file in an open folder",
  async () => {
    const folder = folderWith({ "run.py": "old\n" });
    chmodSync(join(folder, "run.py"), 0o755);
    chownSync(join(folder, "run.py"), 1234, 1234);
    const mounts = [{ source: folder, target: "/testbed", mode: "write" as const }];
    const shell = await startShell(bubblewrap as Sandbox, { cwd: "/testbed", mounts });
    const call = toolsOf({ tools: checkoutTools({ root: "/testbed", shell }) } as Episode);
    expect(await call("shell_exec", { command: "echo >run.py" })).toContain("Permission denied");
    await call("str_replace", { path: "run.py", old: "old", new: "new" });
    expect(await call("shell_exec", { command: "ls; cat run.py; stat -c %a run.py" })).toBe(
      "run.py\nnew\n755\nexit_code: 0",
    );
    await shell.close();
  },
);

import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { afterAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { imageName } from "../../coding/backends/images.js";
import { verdictFields } from "../../coding/grading/report.js";
import type { CodingRow } from "../../coding/row.js";
import { findEngine } from "../../sandbox/images/docker.js";
import { serveLoopback } from "../../system/loopback.js";
import { which } from "../../system/process.js";
import { loadSwe } from "../../tasks/swe/index.js";
import { folderWith, promptgrid, readJson, readLines, spawned } from "../support/cli.js";
import { rolloutsIn } from "../support/coding-agents.js";
import { scriptedModel } from "../support/model.js";
import { context, put, toolsOf } from "../support/swe.js";
import { miniImage } from "../support/swe-image.js";

if (process.env.APPTAINER_BIN_DIR) process.env.PATH += `:${process.env.APPTAINER_BIN_DIR}`;
const PROGRAMS = { bwrap: ["bwrap", "skopeo", "umoci"], podman: ["podman", "runc"], singularity: ["apptainer"] };
const has = (programs: string[]) => !!process.env.CI || (existsSync("/usr/bin/python3") && programs.every(which));
const image = Object.values(PROGRAMS).some(has) ? await miniImage() : (undefined as never);
Object.assign(process.env, image?.env, { A_SECRET_KEY: "hunter2" });
afterAll(() => image?.close());
const PATIENT = { timeout: 90_000, interval: 200 };

async function open(backEnd: string, more = {}) {
  const task = await loadSwe({ ...image.settings, eval: backEnd, ...more }, context());
  return { task, rows: task.rows as [CodingRow, CodingRow, CodingRow, CodingRow, CodingRow] };
}

function processesWith(text: string): string[] {
  return execFileSync("ps", ["-eww", "-o", "args="], { encoding: "utf8" })
    .split("\n")
    .filter((line) => line.includes(text));
}

test("images have their official names", () => {
  expect(imageName({ id: "Django__django-11099" })).toBe(
    "docker.io/swebench/sweb.eval.x86_64.django_1776_django-11099:latest",
  );
  expect(imageName({ id: "x", image: "ghcr.io/a/b:1" })).toBe("ghcr.io/a/b:1");
  expect(imageName({ id: "x", image: "ghcr.io/a/b:1" }, "mirror:5000/hub")).toBe("mirror:5000/hub/a/b:1");
});

// Docker needs an engine, so it joins only when one is named that the tests may use.
const engine = process.env.PROMPTGRID_TEST_DOCKER_HOST;
if (engine) process.env.DOCKER_HOST = engine;
// Podman is often installed, and not set up for a user who is not root.
const unusable = { docker: !engine, podman: !process.env.CI && !(await findEngine("podman", console.warn)) };

for (const [backEnd, programs] of Object.entries({ ...PROGRAMS, docker: ["docker"] })) {
  describe.skipIf(!has(programs) || unusable[backEnd])(`--eval ${backEnd}`, { timeout: 300_000 }, () => {
    test("fetches an image once when two jobs race, and records its digest", async () => {
      const before = image.pulls.length;
      const jobs = await Promise.all([open(backEnd), open(backEnd)]);
      const [one, two] = await Promise.all(jobs.map(({ task, rows }) => task.backend.testbed(rows[0])));
      expect(image.pulls.length - before).toBe(1);
      expect(one?.digest).toBe(two?.digest);
      expect(one?.digest).toMatch(backEnd === "singularity" ? /^sha256:\w{64}$/ : image.digest);
      if (backEnd === "podman" || backEnd === "docker") {
        const root = join(process.env.PROMPTGRID_CACHE as string, "images", backEnd);
        const { layers, bytes } = readJson(
          root,
          readdirSync(root).find((name) => /^image-.*[^s]$/.test(name)) as string,
          "image.json",
        );
        expect(Math.max(...Object.values<number>(layers)) / bytes).toBeCloseTo(1, 1);
      }
    });

    test("gives the agent a sealed shell with no later history, and grades its patch", async () => {
      const { task, rows } = await open(backEnd);
      const [row] = rows;
      const tools = folderWith({ "tool.txt": "mounted\n" });
      execFileSync("chmod", ["755", tools]);
      const episode = await task.open(row, {
        relayed: false,
        mounts: [{ source: tools, target: "/root/tools", mode: "scratch" }],
      });
      onTestFinished(() => episode.close?.());
      const call = toolsOf(episode);
      const sh = (command: string) => call("shell_exec", { command });
      expect(
        await sh("pwd; type -P python; git status -s; git log --all --reflog --format=%s; git tag; cat ~/tools/*"),
      ).toBe("/testbed\n/opt/miniconda3/envs/testbed/bin/python\nSWE-bench\nRelease 1.0\nv1.0\nmounted\nexit_code: 0");
      expect(await sh("git cat-file --batch-all-objects --batch | grep -ac 'secret fix'")).toBe("0\nexit_code: 1");
      expect(await sh("sed -n '3,$s/:.*//p' /proc/net/dev; grep CapEff /proc/self/status")).toMatch(
        /^ *lo\nCapEff:\t0+\n/,
      );
      expect(
        await sh(`env; ls ${image.folder} && echo hunter2; touch /.promptgrid/git/x && echo hunter2`),
      ).not.toContain("hunter2");
      expect(await sh("touch /opt/miniconda3/written ~/tools/written && grep -c localhost /etc/hosts")).toMatch(
        /exit_code: 0$/,
      );
      for (const step of task.reference?.(row, { relayed: false })?.right.calls.slice(0, -1) ?? [])
        await call(step.name, step.arguments);
      await call("file_write", { path: "notes.txt", content: "done\n" });
      const { text } = await episode.answer([]);
      expect(text.match(/^diff --git/gm)).toHaveLength(2);
      expect(readdirSync(tools)).toEqual(["tool.txt"]);
      const verdict = await task.grader.grade(row, text);
      expect(verdictFields(verdict, backEnd), verdict.official.log).toMatchObject({
        resolved: true,
        official_resolved: true,
      });
    });

    test("runs an outside agent inside, which reaches its gateway and nothing else", async () => {
      const agent = `import json, sys, socket
job = json.load(sys.stdin)
host, path = job["base_url"].split("//")[1].split("/", 1)
body = json.dumps({"messages": [{"role": "user", "content": sys.executable}]})
link = socket.create_connection(tuple(host.split(":")))
link.sendall(f"POST /{path}/chat/completions HTTP/1.0\\r\\nauthorization: Bearer {job['api_key']}\\r\\ncontent-length: {len(body)}\\r\\n\\r\\n{body}".encode())
reply = json.loads(link.makefile().read().split("\\n\\n", 1)[1])["choices"][0]["message"]["content"]
open("note.txt", "w").write(reply + str(len(open("/proc/net/dev").readlines()) - 2))`;
      const model = await scriptedModel(({ messages }) => `Asked by ${messages[0].content}, interfaces: `);
      const command = ["bash", "-c", 'python -c "$0"', agent];
      const folder = folderWith({
        "agent.yaml": JSON.stringify({ command, workspace: "inside", files: { "AGENTS.md": "AGENTS.md" } }),
      });
      const { data, image_registry } = image.settings;
      put(folder, {
        "grid.yaml": JSON.stringify({ datasets: { rows: { base: "swe", data, image_registry, eval: backEnd } } }),
      });
      const flags = `--only ${image.row.instance_id} --model m --task-endpoints ${model.url} --out-dir out`;
      const { code, stderr } = await promptgrid(folder, `run --dataset rows --topology agent.yaml ${flags}`);
      expect(code, stderr).toBe(0);
      const [{ attempt }] = rolloutsIn(folder, "out");
      expect(attempt.answer.text, JSON.stringify(attempt.details)).toContain(
        "+Asked by /opt/miniconda3/envs/testbed/bin/python, interfaces: 1",
      );
    });

    test("does not score a file planted at the hidden test's path", async () => {
      const { task, rows } = await open(backEnd);
      const planted = `diff --git a/tests/test_regression.py b/tests/test_regression.py\nnew file mode 100644\n--- /dev/null
+++ b/tests/test_regression.py\n@@ -0,0 +1 @@\n+def ${rows[0].FAIL_TO_PASS[0]?.split("::")[1]}(): pass\n`;
      expect(verdictFields(await task.grader.grade(rows[0], planted), backEnd)).toMatchObject({
        official_resolved: true,
        resolved: false,
      });
    });

    test("leaves nothing running or mounted when it is killed", async () => {
      const sleep = `sleep 9${process.pid}`;
      const model = await scriptedModel(() => ({
        content: "",
        calls: [{ name: "shell_exec", arguments: { command: `${sleep} & ${sleep}` } }],
      }));
      const { data, image_registry } = image.settings;
      const flags = `--data ${data} --image-registry ${image_registry} --eval ${backEnd} --only ${image.row.instance_id} --skip-eval`;
      const running = spawned(folderWith(), `run --dataset swe ${flags} --model m --task-endpoints ${model.url}`);
      await vi.waitFor(() => expect(processesWith(sleep)).toHaveLength(2), PATIENT);
      running.child.kill("SIGKILL");
      await running;
      await vi.waitFor(() => {
        expect([sleep, process.env.PROMPTGRID_CACHE as string, image.folder].flatMap(processesWith)).toEqual([]);
        expect(readFileSync("/proc/mounts", "utf8")).not.toContain(image.folder);
      }, PATIENT);
    });
  });
}

test.skipIf(!image).each(["", " --eval docker"])("an engine that refuses is quoted: grade%s", async (flag) => {
  const bin = folderWith({ docker: "#!/bin/sh\necho 'permission denied on its socket' >&2; exit 1\n" });
  chmodSync(join(bin, "docker"), 0o755);
  const grade = `grade --dataset swe --data ${image.settings.data} --predictions gold --out-dir g${flag}`;
  expect(await promptgrid(folderWith(), grade, { PATH: bin })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("docker is installed, but `docker version` fails: permission denied on its socket"),
  });
});

describe.skipIf(!has(PROGRAMS.bwrap))("the image store", { timeout: 300_000 }, () => {
  const stored = () => {
    const root = join(process.env.PROMPTGRID_CACHE as string, "images/bwrap");
    return readdirSync(root).filter((name) => name.startsWith("image-") && existsSync(join(root, name, "image.json")));
  };

  test("fetches ahead of need, and at its cap waits for an image to be free and then removes it", async () => {
    const roomy = await open("bwrap");
    roomy.task.preparation?.expect?.([roomy.rows[1]]);
    await vi.waitFor(() => expect(stored().join()).toContain("second"), PATIENT);

    const { task, rows } = await open("bwrap", { image_disk_gb: 0.001 });
    const episode = await task.open(rows[1], { relayed: false });
    const third = task.backend.testbed(rows[2]);
    await vi.waitFor(() => expect(stored()).toEqual([expect.stringContaining("second")]), PATIENT);
    expect(await toolsOf(episode)("list_dir", {})).toContain("run_tests.py");
    await episode.close?.();
    await third;
    expect(stored()).toEqual([expect.stringContaining("third")]);
  });

  test("a missing or stalled image is an outage, never a score", async () => {
    await expect(
      (await open("bwrap")).task.backend.testbed({ ...image.row, id: "missing" } as never),
    ).rejects.toMatchObject({ name: "Outage" });
    const { task, rows } = await open("bwrap", { pull_timeout: 1 });
    await expect(task.backend.testbed(rows[4])).rejects.toThrow(/stalled.*took too long/);
    expect(processesWith(`${image.settings.image_registry}/swebench`)).toEqual([]);
  });

  test("the default is the best back end installed", async () => {
    const [bin, folder] = [folderWith(), folderWith()];
    const { data, image_registry } = image.settings;
    const grade = () =>
      promptgrid(
        folder,
        `grade --dataset swe --data ${data} --image-registry ${image_registry} --predictions gold --only third --out-dir g`,
        { PATH: bin },
      );
    expect(await grade()).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("No container runtime works here"),
    });
    for (const name of [...PROGRAMS.bwrap, "bash", "du", "tar", "chmod", "cp"])
      symlinkSync(which(name) as string, join(bin, name));
    expect((await grade()).code).toBe(0);
    expect(readLines(folder, "g/results.jsonl")).toMatchObject([
      { resolved: true, eval: "bwrap", environment: image.digest },
    ]);
  });
});

test.skipIf(!has(PROGRAMS.bwrap) || !existsSync("/usr/lib/python3/dist-packages/pip"))(
  "a package that a row's script installs is downloaded beforehand, and the tests stay offline",
  { timeout: 600_000 },
  async () => {
    const withPip = await miniImage({ pip: true });
    onTestFinished(withPip.close);
    const [name, wheel] = ["appdirs-1.0-py3-none-any.whl", folderWith()];
    put(wheel, {
      "appdirs.py": "",
      "appdirs-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: appdirs\nVersion: 1.0\n",
      "appdirs-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
      "appdirs-1.0.dist-info/RECORD": "",
    });
    execFileSync("python3", ["-m", "zipfile", "-c", name, ...readdirSync(wheel)], { cwd: wheel });
    const index = await serveLoopback(async ({ url }, response) => {
      if (url?.endsWith(".whl")) response.end(readFileSync(join(wheel, name)));
      else response.writeHead(200, { "content-type": "text/html" }).end(`<a href="/${name}">${name}</a>`);
    });
    onTestFinished(index.close);
    const install = "python -m pip install appdirs && [ $(grep -c : /proc/net/dev) = 1 ] && python run_tests.py";
    const row = { ...withPip.row, eval_script: withPip.row.eval_script.replace("python run_tests.py", install) };
    const folder = folderWith({ "rows.json": JSON.stringify([{ ...row, instance_id: "pylint-dev__pylint-4661" }]) });
    const flags = `--data rows.json --image-registry ${withPip.settings.image_registry} --eval bwrap --out-dir g`;
    const env = { PIP_INDEX_URL: index.origin, PROMPTGRID_CACHE: folderWith() };
    const { stdout, stderr } = await promptgrid(folder, `grade --dataset swe --predictions gold ${flags}`, env);
    expect(stdout, stderr).toContain('"resolved":1');
  },
);

test.skipIf(!has(PROGRAMS.bwrap))(
  "a SWE-smith row has its bug planted, with no way back to the sound code",
  async () => {
    const sound = await open("bwrap");
    const episodeOf = async ({ task, rows }: typeof sound) => {
      const episode = await task.open(rows[0], { relayed: false });
      onTestFinished(() => episode.close?.());
      return { episode, sh: (command: string) => toolsOf(episode)("shell_exec", { command }) };
    };
    const planter = await episodeOf(sound);
    await planter.sh("sed -i '1s/^/BUG = 1; /' run_tests.py");
    const { text: patch } = await planter.episode.answer([]);
    const row = {
      instance_id: "acme__mini.1234abcd.func_basic__x",
      repo: "swesmith/acme__mini.1234abcd",
      image_name: "swesmith.x86_64.acme__mini.1234abcd",
      problem_statement: "It is broken.",
      patch,
      FAIL_TO_PASS: [`${(await planter.sh("ls tests/test_*.py")).split("\n")[0]}::test_x`],
      PASS_TO_PASS: ["elsewhere.py::test_y"],
    };
    const smith = await open("bwrap", { data: join(folderWith({ "rows.json": JSON.stringify([row]) }), "rows.json") });
    const [loaded] = smith.rows;
    expect(loaded).toMatchObject({ image: "jyangballin/swesmith.x86_64.acme_1776_mini.1234abcd", PASS_TO_PASS: [] });
    const { episode, sh } = await episodeOf(smith);
    const hidden = row.FAIL_TO_PASS[0].split("::")[0];
    expect(await sh(`grep -c BUG run_tests.py; git status -s; git log --all --format=%s; ls ${hidden}`)).toMatch(
      /^1\nStart\n.*No such file/s,
    );
    expect((await episode.answer([])).text).toBe("");
    const testbed = await smith.task.backend.testbed(loaded);
    const shell = await testbed.start({});
    onTestFinished(() => shell.close());
    const restore = `git apply - && grep -c BUG run_tests.py; ls ${hidden}`;
    expect((await shell.exec(restore, { stdin: loaded.patch + testbed.testPatch })).stdout.toString()).toBe(
      `0\n${hidden}\n`,
    );
  },
);

// Real instances. They need clones in the folder that PROMPTGRID_TEST_REPOS names, and micromamba.
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import type { CodingRow } from "../../coding/row.js";
import { loadSwe } from "../../tasks/swe/index.js";
import { hasShared, ROOT, readJson, SHARED } from "../support/cli.js";
import { context, toolsOf } from "../support/swe.js";

const { PROMPTGRID_TEST_REPOS: repo_cache } = process.env;
const RECORDED = ["pallets__flask-5014", "pytest-dev__pytest-7205", "sympy__sympy-14711"];
const EVAL_IDS: string[] = readJson(ROOT, "tasks/swe/swe_eval_ids.json").ids;

describe.skipIf(!hasShared || !repo_cache)("on real instances", { timeout: 1_800_000 }, () => {
  let loading: ReturnType<typeof loadSwe> | undefined;
  async function open(id: string) {
    loading ??= loadSwe(
      { data: join(SHARED, "swe-verified/instances.jsonl.gz"), eval: "local", repo_cache },
      context(),
    );
    const task = await loading;
    return { task, row: task.rows.find((row) => row.id === id) as CodingRow };
  }

  test.each(RECORDED)("the recorded run of %s replays to its patch and verdict", async (id) => {
    const { tool_calls, final_patch, verdict } = readJson(
      SHARED,
      `swe-verified/trajectories/${id}.mini-swe-agent.json`,
    );
    const { task, row } = await open(id);
    const episode = await task.open(row, { relayed: false });
    // That agent starts a new shell for each call.
    for (const call of tool_calls)
      await toolsOf(episode)("shell_exec", { command: `(\n${call.arguments.command}\n)`, timeout_s: 120 });
    const { text } = await episode.answer([]);
    await episode.close?.();
    const withoutHashes = (patch: string) => patch.replace(/^(index \w{7})\w*(\.\.\w{7})\w*/gm, "$1$2");
    expect(withoutHashes(text)).toBe(withoutHashes(final_patch));
    const { resolved, difference, tests } = await task.grader.grade(row, text);
    expect({ resolved, difference }).toEqual({ resolved: verdict.resolved, difference: undefined });
    expect(tests?.FAIL_TO_PASS.failure.sort()).toEqual(verdict.FAIL_TO_PASS_failures.sort());
    expect(tests?.PASS_TO_PASS.failure.sort()).toEqual(verdict.PASS_TO_PASS_failures.sort());
  });

  test.each(EVAL_IDS.filter((id) => !/^(astropy|matplotlib|scikit)/.test(id)))(
    "gold resolves %s, and nothing does not",
    async (id) => {
      const { task, row } = await open(id);
      await expect(task.check?.(row)).resolves.toBeUndefined();
    },
  );
});

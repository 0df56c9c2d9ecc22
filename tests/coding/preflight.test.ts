import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { loadSwe } from "../../tasks/swe/index.js";
import { buildMini } from "../../tasks/swe-mini/build.js";
import { folderWith, hasShared, promptgrid, readJson, SHARED } from "../support/cli.js";
import { scriptedModel } from "../support/model.js";
import { context } from "../support/swe.js";

const mini = await buildMini();

test("a job finds every row that cannot be scored before it pays, and says which need a network", async () => {
  const [train, validation, sound, other] = mini.rows;
  const online = { ...other, instance_id: "sphinx-doc__sphinx-8475", PASS_TO_PASS: ["tests/test_links.py::test_web"] };
  const easy = { ...other, instance_id: "easy", FAIL_TO_PASS: [] };
  const rows = [train, validation, sound, online, easy];
  const [first, second, ...rest] = rows.map((row) => row?.instance_id);
  const folder = folderWith({
    "rows.json": JSON.stringify(rows),
    "splits.json": JSON.stringify({ train: [first], validation: [second], test: rest }),
    "envs.yaml": `envs: [{ repo: "*", python: python3, test: ${mini.testCommand} }]`,
  });
  const model = await scriptedModel(() => "No idea.");
  const job = `optimize --method gepa --budget 7 --dataset swe --data rows.json --splits splits.json --envs envs.yaml --repo-cache ${mini.repoCache} --model m --task-endpoints ${model.url} --allow-any-cell --sandbox none --out job`;

  const refused = await promptgrid(folder, job);
  expect(refused.code).toBe(1);
  expect(refused.stderr).toMatch(/sphinx-8475 checks links on the web.*its tests pass with no patch/s);
  expect(refused.stderr).toContain("2 of 5 rows cannot be scored here, so no model was called.");
  expect(model.requests).toEqual([]);
  // Nothing is sealed, so a setting that is part of the identity can still change.
  expect(existsSync(join(folder, "job/job.json"))).toBe(false);

  const advice = /or pass (--exclude \S+)\n$/.exec(refused.stderr)?.[1];
  const { code, stderr } = await promptgrid(folder, `${job} --test-timeout 900 ${advice}`);
  expect(code, stderr).toBe(0);
  expect(readJson(folder, "job/result.json").test.example_ids).toEqual([sound?.instance_id]);
});

describe.skipIf(!hasShared)("--repo and counts, on the real rows", () => {
  const open = (more: object, file = "v5-verified.parquet") =>
    loadSwe({ data: join(SHARED, "swe-verified", file), eval: "local", ...more }, context());

  test("a sample keeps each published row in its split, and is the same in both layouts", async () => {
    const small = { repo: "sphinx-doc/sphinx", splits: { train: 12, validation: 6, test: 6 } };
    const [whole, { splits }, old] = await Promise.all([open({}), open(small), open(small, "instances.jsonl.gz")]);
    const [train = [], validation = [], tested = []] = [splits.train, splits.validation, splits.test];
    expect([train.length, validation.length, tested.length, splits.all?.length]).toEqual([12, 6, 6, 44]);
    expect(new Set([...train, ...validation, ...tested].filter((id) => id.startsWith("sphinx"))).size).toBe(24);
    expect(tested).toEqual(expect.arrayContaining(whole.splits.test?.filter((id) => id.startsWith("sphinx")) ?? []));
    expect(tested.filter((id) => !whole.splits.heldout?.includes(id))).toEqual([]);
    expect(validation).not.toContain("sphinx-doc__sphinx-8475");
    expect(old.splits.train).toEqual(train);
  });

  test("a slip is named", async () => {
    await expect(open({ repo: ["django/djanog"] })).rejects.toThrow('Did you mean "django/django"?');
    const splits = { train: 1, validation: 1, test: 1 };
    await expect(open({ repo: "pallets/flask", splits })).rejects.toThrow("asks for 1 validation rows, and 0 are left");
    expect((await promptgrid(folderWith(), "doctor --dataset swe --splits 12,6")).stderr).toContain("three counts");
  });
});

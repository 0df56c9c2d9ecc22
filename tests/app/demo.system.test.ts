import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { folderWith, promptgrid } from "../support/cli.js";
import { scriptedModel } from "../support/model.js";

test("the demo asks no real model, ends with its report, and survives a second run and an upgrade", {
  timeout: 600_000,
}, async () => {
  const paid = await scriptedModel(() => "This cost money.");
  const folder = folderWith({
    "grid.yaml": `protocol: { reflection_model: sim }\nmodels: { sim: { id: costly, endpoints: ["${paid.url}"] } }`,
  });
  const names = ["TASK_ENDPOINTS", "VLLM_BASE_URL", "OPENAI_BASE_URL", "REFLECTION_MODEL_BASE_URL"];
  const env = { ...Object.fromEntries(names.map((name) => [name, paid.url])), REFLECTION_MODEL_ID: "costly" };
  const first = await promptgrid(folder, "demo", env);
  expect(first.code, first.stderr).toBe(0);
  expect(first.stdout).toMatch(/Gain +\+\d+\.\d points \(simulated\)[\s\S]*\{\+[\s\S]*ignored[\s\S]*^Next:/m);
  for (const method of ["gepa", "race", "identity"])
    expect(first.stdout).toMatch(new RegExp(`^${method}/.*\n(.*\n)+?Verdict:`, "m"));
  expect(first.stdout.trimEnd().split("\n").at(-1)).toBe("runs/demo/report/index.html");
  expect(existsSync(join(folder, "runs/demo/report/index.html"))).toBe(true);
  expect(readdirSync(join(folder, "runs/demo/report/data")).length).toBeGreaterThan(12);

  // As if an earlier release, with other settings, had run one of the jobs.
  const sealed = join(folder, "runs/demo/identity/swe-mini/single/sim/0/work.json");
  const identity = readFileSync(sealed, "utf8");
  writeFileSync(sealed, identity.replace('"settings": {', '"settings": { "retired": true,'));
  expect(await promptgrid(folder, "demo", env)).toMatchObject({ code: 0, stdout: first.stdout });
  expect(readFileSync(sealed, "utf8")).toBe(identity);
  expect(paid.requests).toEqual([]);
});

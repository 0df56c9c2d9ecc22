import { join } from "node:path";
import { expect, test } from "vitest";
import { defineMethod, optimize } from "../../index.js";
import { folderWith, readJson } from "../support/cli.js";
import { scriptedModel } from "../support/model.js";
import { quizFolder } from "../support/quiz.js";
import { lacksSandbox } from "../support/sandbox.js";

const { url } = await scriptedModel(() => "Done.");
const grid = join(
  folderWith({
    "grid.yaml": `
protocol: { budget: 80, seeds: [0] }
models: { m: { id: m }, other: { id: other } }
datasets: { small: { base: swe-mini, splits: { train: 1, validation: 1, test: 1 } } }
studies:
  one: { methods: [gepa], datasets: [small], topologies: [single, sequential], models: [m] }
`,
  }),
  "grid.yaml",
);

async function reasonsFor(options: object) {
  const out = folderWith();
  await optimize({
    method: "identity",
    dataset: "small",
    phase: "optimize",
    grid,
    taskEndpoints: [url],
    out,
    ...options,
  });
  return readJson(out, "job.json").nonconformance_reasons;
}

const ownGepa = defineMethod({ name: "gepa", search: async (lab) => ({ incumbent: lab.seed, stopReason: "mine" }) });
const OUTSIDE = "the cell is outside the grid";

test.skipIf(lacksSandbox).each([
  [{ budget: 80, topology: "sequential_r4", reflectionModel: "m" }, []],
  [{ seed: 7, allowAnyCell: true }, [OUTSIDE]],
  [{ budget: 51 }, ["the budget differs from the grid's"]],
  [{ reflectionModel: "other" }, ["the reflection model differs from the grid's"]],
  [{ maxSteps: 2 }, ["the agent's limits differ from the grid's"]],
  [{ model: "sim" }, [OUTSIDE, "the model is simulated"]],
  [{ method: ownGepa }, [OUTSIDE, "the method is defined in code, and is not the usual gepa"]],
  [{ dataset: join(quizFolder(), "quiz.yaml"), seed: 7, budget: 51 }, []],
])("a job with %j departs by %j", async (options, reasons) => {
  expect(await reasonsFor(options)).toEqual(reasons);
});

test.skipIf(lacksSandbox)("a benchmark's cell outside the grid needs permission", () =>
  expect(reasonsFor({ seed: 7 })).rejects.toThrow("--allow-any-cell"),
);

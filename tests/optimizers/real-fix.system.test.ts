import { expect, test } from "vitest";
import { defineMethod, optimize } from "../../index.js";
import { folderWith } from "../support/cli.js";

test("only a coding task's train rows have a real fix", async () => {
  const search = async (lab) => {
    expect(lab.fixOf(lab.train[0].id)).toMatch(/^(diff|---)/);
    expect(lab.fixOf(lab.validation[0].id)).toBeUndefined();
    return { incumbent: lab.seed, stopReason: "looked" };
  };
  const job = { dataset: "swe-mini", model: "sim", budget: 1, phase: "optimize", out: folderWith() };
  await optimize({ ...job, method: defineMethod({ name: "look", search }) });
  expect.assertions(2);
});

import { join } from "node:path";
import { expect, test } from "vitest";
import { z } from "zod";
import { ExternalSettings } from "../../agents/external/settings.js";
import { TeamFile } from "../../agents/teams/file.js";
import { GridFile } from "../../resolve/grid.js";
import { CasesFile } from "../../tasks/cases/file.js";
import { TaskFile } from "../../tasks/custom/index.js";
import { ROOT } from "../support/cli.js";

// `npx vitest run tests/resolve/schemas.test.ts --update` writes them.
test.each([
  ["grid", GridFile],
  ["task", TaskFile],
  ["cases", CasesFile],
  ["team", TeamFile],
  ["agent", ExternalSettings],
])("the published schema of a %s file is the one that is enforced", async (name, schema) => {
  const published = { title: `promptgrid/${name}@1`, ...z.toJSONSchema(schema, { io: "input", target: "draft-7" }) };
  await expect(`${JSON.stringify(published, null, 2)}\n`).toMatchFileSnapshot(join(ROOT, "schemas", `${name}.json`));
});

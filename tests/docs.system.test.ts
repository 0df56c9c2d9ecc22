import { execFile } from "node:child_process";
import { chmodSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { BIN, folderWith } from "./support/cli.js";
import { blocks, pages } from "./support/docs.js";
import { lacksSandbox } from "./support/sandbox.js";

const bin = folderWith({ promptgrid: `#!/bin/sh\nexec "${process.execPath}" "${BIN}" "$@"\n` });
chmodSync(join(bin, "promptgrid"), 0o755);

// A `sh` block needs no outside service. A page's blocks run in order, in an empty folder.
test.for(pages.filter(({ text }) => blocks(text, "sh").length))(
  "the commands in $page run",
  async ({ text }, { skip }) => {
    const env = { ...process.env, PATH: `${bin}:${process.env.PATH}` };
    const script = blocks(text, "sh").join("\n");
    skip(lacksSandbox && script.includes("promptgrid grade"), "needs bubblewrap");
    await expect(
      promisify(execFile)("bash", ["-eo", "pipefail", "-c", script], { cwd: folderWith(), env }),
    ).resolves.toBeDefined();
  },
);

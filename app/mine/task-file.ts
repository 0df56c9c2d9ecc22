// The `task.yaml` that `mine` writes, with what it detected beside each place where the user can say otherwise.

import { existsSync, readFileSync } from "node:fs";
import { dirname, relative } from "node:path";
import { Document, parseDocument, Scalar } from "yaml";
import { AUTO } from "../../coding/environments/choices.js";
import { dependenciesAt } from "../../coding/environments/dependencies.js";
import { isSameProject, type Project } from "../../coding/environments/ecosystems/index.js";
import { isTestPath } from "../../coding/kits/paths.js";
import { holdsTests, projectOf, type Suite, suitesFor } from "../../coding/kits/suites.js";
import { isInside, type Tree } from "../../coding/tree.js";
import { unique } from "../../core/lists.js";
import { head } from "../../core/text.js";
import { writeWhole } from "../../system/files.js";
import { REPO_TASK } from "../../tasks/repo/task-file.js";

const EXPLANATION = ` "${AUTO}" follows each commit's own files. Beside it is what the newest commit gives.
 Write a command or a version in its place to use that for every commit, and run mine again.`;

function auto(detected: string): Scalar {
  return Object.assign(new Scalar(AUTO), { comment: ` ${head(detected.replace(/\s+/g, " "), 160)}` });
}

/** The kits of a sample of a project's tests. */
function suitesOf(tree: Tree, project: Project): Promise<Suite[]> {
  const tests = tree.paths.filter((path) => isInside(project.directory, path) && holdsTests(path) && isTestPath(path));
  const sample = tests.filter((_, index) => index % Math.ceil(tests.length / 40) === 0);
  return suitesFor(
    tree,
    sample.filter((path) => isSameProject(projectOf(tree, path) ?? project, project)),
    {},
  );
}

async function detectedIn(tree: Tree): Promise<{ projects: object[]; tools: Record<string, Scalar> }> {
  const { layers, tools } = dependenciesAt(tree, {}, {});
  const projects: object[] = [];
  for (const { directory, language, install } of layers.flatMap(({ installations }) => installations)) {
    const suites = await suitesOf(tree, { directory, language });
    const tests = unique(suites.map(({ command, runner }) => command ?? runner));
    projects.push({
      ...{ directory, language, install: auto(install) },
      ...(suites.some(({ mayNeed }) => mayNeed) && {
        build: auto("the packages' build scripts, where tests need them"),
      }),
      test: auto(tests.join("; ") || "no tests were found"),
    });
  }
  const wanted = [...layers.flatMap((layer) => Object.entries(layer.tools)), ...Object.entries(tools)];
  const said = wanted.map(([name, { range, from }]) => [
    name,
    auto(`${range === "*" ? "any" : range}${from ? `, from ${from}` : ""}`),
  ]);
  return { projects, tools: Object.fromEntries(said) };
}

/** A file that is there keeps all but its commands, with the user's comments. */
export async function writeTaskFile(
  path: string,
  task: { name: string; repository: string; tree: Tree },
  commands: { setup?: string; test?: string },
): Promise<void> {
  const document: Document = existsSync(path)
    ? parseDocument(readFileSync(path, "utf8"))
    : new Document({
        schema: REPO_TASK,
        name: task.name,
        repository: relative(dirname(path), task.repository) || ".",
        data: "instances.jsonl",
        splits: "splits.json",
      });
  for (const [key, command] of Object.entries(commands)) if (command) document.set(key, command);
  const { projects, tools } = await detectedIn(task.tree);
  if (projects.length && !document.has("projects") && !document.has("tools")) {
    document.add(
      document.createPair(
        Object.assign(new Scalar("projects"), { commentBefore: EXPLANATION, spaceBefore: true }),
        projects,
      ),
    );
    document.set("tools", document.createNode(tools));
  }
  writeWhole(path, document.toString({ lineWidth: 0 }));
}

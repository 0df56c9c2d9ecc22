// promptgrid's own single agent on a project's instructions. It stands in where no agent program is installed.

import { makeCandidate, pathOf } from "../../core/candidate.js";
import { literalComponent } from "../../core/component.js";
import { at, unique } from "../../core/lists.js";
import type { Entry } from "../../core/rollout.js";
import type { Task, TaskContext } from "../../core/task.js";
import type { Topology } from "../../core/topology.js";
import { fillAsset } from "../../system/assets.js";
import { Agent } from "../agent.js";
import { isSkill } from "../external/files.js";
import { withFiles } from "../external/placing.js";
import { frontMatterOf } from "../external/skill.js";
import { single } from "../topologies/single.js";
import { bareOf, Instructions } from "./instructions.js";
import { type Preset, presetOf } from "./presets.js";
import type { Reach } from "./probe.js";
import { type Project, textIn } from "./project.js";

const RULES = ["AGENTS.md", "CLAUDE.md"] as const;

/** It is shown the first of `RULES` at the root, and each skill's description. */
export async function projectAgent(task: Task, { dir, notice }: TaskContext): Promise<Topology> {
  const preset: Preset = {
    ...presetOf("pi"),
    program: "single",
    instructions: [...RULES],
    skills: [".agents/skills", ".claude/skills"],
    own: [],
  };
  const instructions = await Instructions.open({ preset, probe: async (project) => reachIn(project) }, dir, {
    skills: task.instructions?.skills,
  });
  for (const text of instructions.remarks) notice(text);
  const { components, team } = single(task).seed;
  const seed = makeCandidate({ ...components, ...instructions.components }, team, {}, ["role/solver"]);
  const loaded = instructions.listed.filter(({ loads }) => loads !== "never").map(({ path }) => path);
  return {
    seed,
    bare: makeCandidate(components, bareOf(seed).team),
    identity: { files: instructions.identity },
    origins: instructions.origins,
    instructions: instructions.listed,
    describe: (component, text) =>
      pathOf(component) ? instructions.describe(component, text) : literalComponent(component, text),
    async run(stage) {
      const placement = instructions.placement(stage.candidate);
      const texts = unique([
        ...loaded,
        ...Object.keys(stage.candidate.components).flatMap((name) => pathOf(name) ?? []),
      ])
        .map((path) => ({ path, text: textIn(placement, path) }))
        .filter(({ text }) => text);
      const skills = texts
        .filter(({ path }) => isSkill(path))
        .map(({ path, text }) => `- ${path}: ${frontMatterOf(text).description ?? ""}`);
      const rules = [
        ...texts
          .filter(({ path }) => instructions.reach[path]?.loads === "always")
          .map((file) => fillAsset("agents/prompts/project-rules.md", file)),
        ...(skills.length ? [fillAsset("agents/prompts/project-skills.md", { skills: skills.join("\n") })] : []),
      ];
      const [transcript, episode] = [[] as Entry[], await stage.open({ relayed: false })];
      if (!episode.workspace) throw new Error("A task with instructions has a workspace");
      const agent = new Agent(stage, episode, { role: at(team.roles, 0), rules, transcript });
      const outcome = await withFiles(episode.workspace, placement, () => agent.turn(episode.message));
      return { answer: await episode.answer(agent.conversation), outcome, transcript };
    },
  };
}

function reachIn({ files, roles }: Project): Record<string, Reach> {
  const name = RULES.find((one) => files.has(one)) ?? "";
  const file = files.get(name);
  const shown = file && "link" in file ? file.link : name;
  const entries = [...roles].flatMap(([path, role]): [string, Reach][] =>
    role === "skill"
      ? [[path, { loads: "opened", description: "whole" }]]
      : role === "instructions"
        ? [[path, { loads: path === shown ? "always" : "never" }]]
        : [],
  );
  return Object.fromEntries(entries);
}

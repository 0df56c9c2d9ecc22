import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { folderWith, promptgrid, readJson } from "../support/cli.js";
import { rolloutsIn } from "../support/coding-agents.js";
import { type Body, scriptedModel } from "../support/model.js";

const SUBMIT = "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT";
const ROW = "--dataset swe-mini --only promptgrid__pinset-1 --out-dir out";

test.each([
  ["agent: { system_template: Hi., instance_template: Repair it. }", "{{task}}"],
  ["agent: { templates: { system_template: Hi. } }", "{{problem_statement}}"],
])("%s would send no task, and is refused", async (config, slot) => {
  const folder = folderWith({ "agent.yaml": config });
  expect((await promptgrid(folder, "tools agent.yaml")).stderr).toContain(slot);
  expect(await promptgrid(folder, `run ${ROW} --topology agent.yaml --model sim`)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(slot),
  });
});

test("a config that asks for no printed patch submits the checkout's changes", async () => {
  const folder = folderWith({
    "mini.yaml": `agent: { system_template: Hi., instance_template: "{{task}} End with ${SUBMIT}" }`,
  });
  await promptgrid(folder, `run ${ROW} --topology mini.yaml --model sim`);
  expect(rolloutsIn(folder, "out")).toMatchObject([
    { outcome: "submitted", answer: expect.stringContaining("diff --git") },
  ]);
});

const bin = process.env.EXAMPLE_AGENTS_BIN;
describe.skipIf(!process.env.CI && !bin)("the real package (needs EXAMPLE_AGENTS_BIN)", () => {
  const python = (code: string, input = "") =>
    execFileSync(join(`${bin}`, "python"), ["-c", code], {
      input,
      encoding: "utf8",
      env: { MSWEA_SILENT_STARTUP: "1", HOME: folderWith() },
    });
  const stock = (name: string) =>
    python(`from minisweagent import package_dir; print((package_dir / "config/${name}").read_text(), end="")`);
  const RENDER = `
import json, sys, yaml
from jinja2 import StrictUndefined, Template
from minisweagent.agents.default import AgentConfig
given = json.load(sys.stdin)
config = yaml.safe_load(given["config"])
agent = AgentConfig(**config["agent"])
fill = lambda text, **more: Template(text, undefined=StrictUndefined).render(task=given["task"], system="Linux", release="", version="", machine=__import__("platform").machine(), **more)
shown = [fill(config["model"]["observation_template"], output={"output": text, "returncode": code, "exception_info": ""}) for text, code in given["outputs"]]
print(json.dumps([fill(agent.system_template), fill(agent.instance_template), *shown]))`;

  test.each([
    ["benchmarks/swebench.yaml", undefined],
    ["benchmarks/swebench_xml.yaml", (command: string) => `<mswea_bash_command>${command}</mswea_bash_command>`],
    ["mini.yaml", undefined],
    ["mini_textbased.yaml", (command: string) => `\`\`\`mswea_bash_command\n${command}\n\`\`\``],
  ])("%s shows the model what the package would", async (name, type) => {
    const config = stock(name);
    const fix = `sed -i "s/(0, 0, identifier)/(0, int(identifier), '')/" pinset/version.py`;
    const commands = [`cd /; echo '<é> "a"'; exit 3`, "seq 3000", `${fix}; pwd`, `${SUBMIT} && git diff`];
    const model = await scriptedModel(({ messages }) => {
      const command = commands[messages.length / 2 - 1] ?? "";
      return type ? type(command) : { content: "", calls: [{ name: "bash", arguments: { command } }] };
    });
    const folder = folderWith({ "mini.yaml": config });
    const { stderr } = await promptgrid(
      folder,
      `run ${ROW} --topology mini.yaml --model m --task-endpoints ${model.url}`,
    );
    expect(rolloutsIn(folder, "out"), stderr).toMatchObject([{ outcome: "submitted", score: 1 }]);
    const shown = model.requests[3].messages
      .filter(({ role }: Body) => role !== "assistant")
      .map(({ content }: Body) => content);
    const task = /(?:PR description:\n|issue: )(.*?)\n(?:<\/pr_description>|\nYou can)/s.exec(shown[1])?.[1];
    const outputs = [
      ['<é> "a"\n', 3],
      [execFileSync("seq", ["3000"]).toString(), 0],
      ["/testbed\n", 0],
    ];
    expect(shown).toEqual(JSON.parse(python(RENDER, JSON.stringify({ config, task, outputs }))));
  });

  test("it loads an exported config", async () => {
    const folder = folderWith({ "swebench.yaml": stock("benchmarks/swebench.yaml") });
    await promptgrid(
      folder,
      "optimize --method pool --dataset swe-mini --splits 4,1,1 --topology swebench.yaml --model sim --budget 9 --out job",
    );
    const selection = readJson(folder, "job/selection.json");
    expect(selection.incumbent.id).not.toBe(selection.seed.id);
    writeFileSync(join(folder, "job/selection.json"), JSON.stringify({ ...selection, deployed: selection.incumbent }));
    const path = join(folder, JSON.parse((await promptgrid(folder, "export job --out best")).stdout).agent_config);
    const load = `import json; from minisweagent.config import get_config_from_spec as load; from minisweagent.agents.default import AgentConfig as A; print(A(**load(${JSON.stringify(path)})["agent"]).model_dump_json())`;
    const { "role/agent": system_template, "role/agent/instance": instance_template } = selection.incumbent.components;
    expect(JSON.parse(python(load))).toMatchObject({ system_template, instance_template, step_limit: 250 });
    expect(readFileSync(path, "utf8")).toContain("# bash -c");
  });
});

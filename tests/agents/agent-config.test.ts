import { join } from "node:path";
import fc from "fast-check";
import { afterAll, describe, expect, test } from "vitest";
import { loadAgentConfig } from "../../agents/swe-agent/index.js";
import { FormatError, ParserName, parseReply } from "../../agents/swe-agent/parsers.js";
import { readAgentConfig } from "../../agents/swe-agent/read-config.js";
import { writeTrajectory } from "../../coding/trajectory.js";
import { NO_USAGE } from "../../core/chat.js";
import { InputError, Outage } from "../../core/errors.js";
import type { Task } from "../../core/task.js";
import type { Shell, Workspace } from "../../core/workspace.js";
import { loadSweMini } from "../../tasks/swe/index.js";
import { BASH } from "../../tools/bundles/command.js";
import { bash, configWith, type Line, play } from "../support/agent-config.js";
import { folderWith, readJson } from "../support/cli.js";

const context = { dir: ".", sandbox: undefined, untrusted: false, notice() {} };
const task = await loadSweMini({}, context);
afterAll(() => task.close?.());

const EDIT = bash("echo new > added.txt");
const agent = ({ tools = {}, templates = {}, ...rest }: Record<string, object | number> = {}, files = {}) =>
  configWith(
    {
      agent: {
        model: { per_instance_cost_limit: 0 },
        templates: { system_template: "Work.", instance_template: "{{problem_statement}}", ...(templates as object) },
        tools: { bundles: [{ path: "tools/submit" }], ...(tools as object) },
        ...rest,
      },
    },
    files,
  );
const fenced = (command: string) => `Next.\n\`\`\`\n${command}\n\`\`\``;

describe("a current config", () => {
  test("shows a candidate's texts and the state, and submits after a review", async () => {
    const config = agent({
      templates: {
        instance_template: "In {{working_dir}}: {{problem_statement}}",
        next_step_template: "Saw {{observation}} in {{working_dir}}",
        next_step_no_output_template: "Quiet.",
      },
      tools: {
        bundles: [{ path: "tools/edit_anthropic" }, { path: "tools/review_on_submit_m" }],
        registry_variables: { SUBMIT_REVIEW_MESSAGES: ["Check {{diff}}"] },
      },
      history_processors: [{ type: "cache_control", last_n_messages: 1 }],
    });
    const create: Line = ["str_replace_editor", { command: "create", path: "/testbed/a b.txt", file_text: "it's\n" }];
    const texts = { "role/main": "Be good.", "tool/submit": "Hand in.", "tool/str_replace_editor/path": "Where." };
    const lines: Line[] = [bash("cd /tmp"), bash("printf '\\033[1mhi\\r\\n'"), create, ["submit"], ["submit"]];
    const { requests, told, answer, outcome, row } = await play(task, config, lines, { texts });
    expect(requests[0]?.messages.map(({ content }) => content)).toEqual(["Be good.", `In /testbed: ${task.view(row)}`]);
    expect(requests[0]?.tools).toMatchObject([
      { name: "bash" },
      { parameters: { properties: { path: { description: "Where." } } } },
      { description: "Hand in." },
    ]);
    expect(told.slice(1, 3)).toEqual(["Quiet.", "Saw hi\n in /tmp"]);
    expect(told[4]).toMatch(/^Saw Check diff --git a\/a b.txt/);
    expect(requests[4]?.messages.filter(({ cache }) => cache)).toMatchObject([{ role: "tool", call_id: "call4" }]);
    expect([outcome, answer.text]).toEqual(["submitted", expect.stringContaining("+it's\n")]);
  });

  test("asks again after a bad reply, for that request only, and submits for the agent at the third", async () => {
    const config = agent({ tools: { format_error_template: "Code {{error_code}}" } });
    const cut: Line = { finish: "length" };
    const lines: Line[] = ["Hello.", bash("vim a"), EDIT, bash("echo 'open"), cut, ["nope"]];
    const { requests, told, outcome, answer, transcript } = await play(task, config, lines);
    expect(told.slice(1)).toEqual([
      "Code missing",
      expect.stringContaining("'vim a' cannot be used"),
      "Observation: ",
      expect.stringContaining("unexpected EOF"),
      "Code invalid_json",
    ]);
    expect(requests.map(({ messages }) => messages.length)).toEqual([2, 4, 4, 4, 6, 6]);
    expect([outcome, answer.text]).toEqual(["submitted (exit_format)", expect.stringContaining("added.txt")]);
    expect(transcript.filter(({ role }) => role === "assistant")).toHaveLength(6);
  });

  const slow = { tools: { execution_timeout: 0.2, max_consecutive_execution_timeouts: 2 } };
  test.each<[string, Record<string, object>, Line[]]>([
    ["exit_context", {}, []],
    ["submitted (exit_context)", {}, [EDIT]],
    ["exit_command", {}, [EDIT, bash("exit")]],
    ["submitted (exit_forfeit)", {}, [EDIT, bash("echo '###SWE-AGENT-EXIT-FORFEIT###'")]],
    ["submitted (exit_cost)", { model: { per_instance_cost_limit: 0.4 } }, [EDIT, ["submit"]]],
    ["submitted (exit_cost)", { model: { per_instance_call_limit: 1 } }, [EDIT, ["submit"]]],
    ["exit_cost", {}, [{ finish: "cost_limit" }]],
    ["exit_command_timeout", slow, [bash("sleep 100"), bash("sleep 100")]],
    ["exit_total_execution_time", { tools: { total_execution_timeout: 0.01 } }, [bash("sleep 0.1"), ["submit"]]],
    ["step_limit", {}, Array(9).fill(bash("echo '###SWE-AGENT-RETRY-WITHOUT-OUTPUT###'"))],
    ["exit_error", {}, [bash("echo '[]' > ~/state.json")]],
    ["submitted", {}, [["submit"]]],
    ["exit_context", {}, [bash("echo '<<SWE_AGENT_SUBMISSION>>'")]],
  ])("ends with %s", async (status, settings, lines) => {
    const { outcome, answer } = await play(task, agent(settings), lines, { steps: 5 });
    expect([outcome, answer.text !== ""]).toEqual([status, status.includes("(")]);
  });

  test("a sandbox that ends is an outage, unless the agent's own command asked for it", async () => {
    const fragile: Task = {
      ...task,
      async open(row, options) {
        const episode = await task.open(row, options);
        const { root, shell } = episode.workspace as Workspace;
        const run: Shell["run"] = async (command, limits) => {
          if (command.startsWith("echo last")) await shell.close();
          return shell.run(command, limits);
        };
        return { ...episode, workspace: { root, shell: { ...shell, run } } };
      },
    };
    await expect(play(fragile, agent(), [bash("echo last")])).rejects.toThrow(Outage);
    expect(await play(fragile, agent(), [bash("echo last kill")])).toMatchObject({ outcome: "exit_environment_error" });
  });

  test("cuts long output, and shows a tool's request to retry without keeping it", async () => {
    const config = agent({ templates: { max_observation_length: 5 } });
    const retry = bash("printf 'no###SWE-AGENT-RETRY-WITH-OUTPUT###'");
    const { told, requests } = await play(task, config, [bash("echo 123456789"), retry, retry, retry, bash(":")]);
    expect(told[1]).toMatch(/^Observation: 12345<response clipped>\n.* 5 characters/);
    expect(told.slice(2, 5)).toEqual(Array(3).fill("Observation: no"));
    expect(requests[5]?.messages).toHaveLength(6);
  });

  test.each([undefined, "none"])("runs SWE-MiniSandbox's kind of tools, with the sandbox %s", async (sandbox) => {
    const own = await loadSweMini({}, { ...context, sandbox });
    const config = agent(
      {
        templates: { instance_template: "{{mood}}", system_template: "{{problem_statement}}" },
        tools: { bundles: [{ path: "mini" }], registry_variables: { A: 1 } },
      },
      {
        "mini/config.yaml": "tools: { submit: { docstring: Ends. } }\nstate_command: _state\n",
        "mini/bin/_state": `echo '{"mood": "calm"}' > /roots/state.json`,
        "mini/bin/submit": "echo '<<SWE_AGENT_SUBMISSION>>'\r\n",
      },
    );
    const { told, outcome, answer } = await play(own, config, [bash("cat /roots/.swe-agent-env"), EDIT, ["submit"]]);
    await own.close?.();
    expect(told.slice(0, 2)).toEqual(["calm", 'Observation: {"A":1}']);
    expect([outcome, answer.text]).toEqual(["submitted", expect.stringContaining("added.txt")]);
  });

  test("writes a trajectory that serves as a demonstration", async () => {
    const first = await play(task, agent(), ["Oops.", bash("echo shown"), ["submit"]]);
    const path = join(folderWith(), "a.traj");
    writeTrajectory(path, first.row.id, { ...first, details: {}, usage: NO_USAGE, seconds: 0 });
    const { trajectory, history, info } = readJson(path);
    expect(trajectory).toMatchObject([
      { action: "" },
      { action: "echo shown", observation: "shown\n" },
      { action: "submit" },
    ]);
    expect(history.map((entry: { role: string }) => entry.role).join()).toBe(
      "system,user,assistant,tool,assistant,tool",
    );
    expect(info).toMatchObject({ exit_status: "submitted", submission: null });

    const asked = async (templates: object) =>
      (await play(task, agent({ templates: { demonstrations: [path], ...templates } }), [])).requests[0]?.messages;
    const joined = await asked({ demonstration_template: "Demo: {{demonstration}}" });
    expect(joined?.[1]?.content).toMatch(/^Demo: .*Observation: shown/s);
    expect((await asked({ put_demos_in_history: true }))?.slice(2, 4)).toMatchObject([
      { role: "assistant", calls: [{ id: "call2", name: "bash" }] },
      { role: "tool", call_id: "call2" },
    ]);
  });
});

const LEGACY = `system_template: "{WINDOW} lines, {{braces}}\\n{command_docs}"
instance_template: "{issue} at {open_file}"
next_step_template: "{observation}[{open_file}]"
state_command: { name: state, code: 'state() { echo "{\\"open_file\\": \\"$CURRENT_FILE\\"}"; }' }
env_variables: { WINDOW: 7, CURRENT_FILE: "", FOUND: () }
command_files: [commands/own.sh, commands/shout.py]
history_processor: Last2Observations
`;
const COMMANDS = {
  "commands/own.sh": `# @yaml
# docstring: picks one of {WINDOW}
pick() {
  CURRENT_FILE=$1; START_CURSOR=3; FOUND+=("$1")
}
# @yaml
# signature: "put\\n<text>\\nend_of_put"
# docstring: fills the file
# end_name: end_of_put
put() {
  cat > "$CURRENT_FILE"
}
submit() {
  git add -A; echo "<<SUBMISSION||"; git diff --cached; echo "||SUBMISSION>>"
}
`,
  "commands/shout.py":
    "#!/usr/bin/env python3\n# @yaml\n# docstring: shouts\nimport os\nprint(os.environ['START_CURSOR'])\n",
};

test("a 0.7 config keeps shell variables between commands, and submits the printed patch", async () => {
  const actions = ["pick a.txt", "git log", "put\n$x 'y'\r\nend_of_put", "shout; echo $FOUND", "submit"];
  const { requests, told, outcome, answer } = await play(task, configWith(LEGACY, COMMANDS), actions.map(fenced));
  expect(requests[0]).toMatchObject({ tools: [] });
  expect(requests[0]?.messages[0]?.content).toBe(
    "7 lines, {braces}\npick - picks one of 7\nput\n<text>\nend_of_put - fills the file\nshout - shouts\n",
  );
  expect(told.slice(1)).toEqual(["[a.txt]", expect.stringContaining("cannot be used"), "[a.txt]", "3\na.txt\n[a.txt]"]);
  expect(requests[4]?.messages[3]?.content).toBe("Old environment output: (1 lines omitted)");
  expect([outcome, answer.text]).toEqual(["submitted", expect.stringMatching(/^diff --git.*\+\$x 'y'\r\n$/s)]);
});

describe("reading a config", () => {
  test("names the keys that have no effect, and passes no key to the tools", () => {
    const path = configWith({
      env: { deployment: {} },
      agent: { model: { name: "m" }, tools: { reset_commands: [], propagate_env_variables: ["HOME", "MY_TOKEN"] } },
    });
    const { warnings, install } = readAgentConfig(path);
    expect(warnings.join()).toMatch(/env, agent.model.name, agent.tools.reset_commands.*MY_TOKEN/);
    expect(Object.keys(install.hostEnv ?? {})).toEqual(["HOME"]);
  });

  test.each([
    ["agent: &a { tools: { registry_variables: *a } }", /circular/],
    ["agent: { type: retry }", /agent.type: .*not retry/],
    ["agent: { action_sampler: { type: x } }", /action_sampler: .*not supported/],
    ["agent: { history_processors: [{ type: image_parsing }] }", /image_parsing is not supported/],
    ["agent: { history_processors: [{ type: last_n_observations, n: 1, m: 2 }] }", /history_processors.0/],
    ["agent: { tools: { bundles: [{ path: nowhere }] } }", /cannot find nowhere/],
    ["agent: { templates: { next_step_template: '{{ a' } }", /next step template is not valid/],
    ["{ system_template: a, instance_template: b, summarizer_config: { function: S } }", /summarizer_config/],
    ["{ system_template: '{', instance_template: b }", /system template is not valid/],
  ])("refuses %s", (text, reason) => {
    expect(() => readAgentConfig(configWith(text))).toThrow(InputError);
    expect(() => readAgentConfig(configWith(text))).toThrow(reason);
  });

  test("offers only texts that a model reads and that SWE-agent can take back", async () => {
    const names = async (path: string) => Object.keys((await loadAgentConfig(path, task, context)).seed.components);
    expect(await names(agent())).toEqual(["role/main", "role/main/instance", "tool/submit"]);
    expect(await names(agent({ tools: { parse_function: { type: "thought_action" } } }))).not.toContain("tool/submit");
  });

  test("its identity follows the tools' code, and not where the files lie", async () => {
    const identity = async (files: object) =>
      (await loadAgentConfig(configWith(LEGACY, { ...COMMANDS, ...files }), task, context)).identity;
    expect(await identity({})).toEqual(await identity({}));
    expect(await identity({ "commands/shout.py": `${COMMANDS["commands/shout.py"]}pass\n` })).not.toEqual(
      await identity({}),
    );
  });

  test.each([
    [false, "tool/submit", 'Reply {"a": 1}', /not a variable/],
    [false, "tool/submit", "A lone }", /lone/],
    [false, "tool/submit", "Shows {ROWS}", /no such variable/],
    [false, "tool/submit", "Takes {{x}} and {PAGER}", undefined],
    [false, "role/main/instance", "No task", /drops/],
    [false, "role/main/instance", "{{problem_statement}} {{gold}}", /unknown/],
    [false, "role/main/instance", "{{problem_statement}} {# open", /not a valid/],
    [false, "role/main/instance", "{% for c in problem_statement %}x{% endfor %}", /adds the template code/],
    [false, "role/main/instance", '{"a": 1} {{ problem_statement }} {% raw %}{{x}}{% endraw %}', undefined],
    [true, "role/main/instance", '{issue} {open_file} {"a": 1}', /not a variable/],
    [true, "role/main/instance", "{open_file} {{x}} {issue}", undefined],
  ])("a proposal (0.7: %s) for %s: %s", async (legacy, component, text, reason) => {
    const { describe: descriptorOf, seed } = await loadAgentConfig(
      legacy ? configWith(LEGACY, COMMANDS) : agent(),
      task,
      context,
    );
    expect(descriptorOf(component, seed.components[component]).fault(text)).toEqual(
      reason && expect.stringMatching(reason),
    );
  });
});

test("whatever a model writes is an action or a format error", () => {
  const pieces = [
    "```",
    "```bash",
    "\n",
    "<command>",
    "</command>",
    "<function=bash>",
    "</function>",
    "<parameter=command>",
  ];
  const more = [
    "</parameter>",
    '{"command":',
    '{"thought":"","command":{"name":"bash","arguments":',
    "null",
    "}",
    "ls",
    "\0",
  ];
  const text = fc.array(fc.constantFrom(...pieces, ...more), { maxLength: 12 }).map((parts) => parts.join(""));
  const property = fc.property(fc.constantFrom(...ParserName.options), text, (parser, content) => {
    try {
      const { input } = parseReply(parser, { content, calls: [{ id: "1", name: "bash", arguments: content }] }, [BASH]);
      expect(input).toBe(input.trim());
    } catch (error) {
      expect(error).toBeInstanceOf(FormatError);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
});

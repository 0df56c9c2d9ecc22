import fc from "fast-check";
import { expect, test } from "vitest";
import { actionsOf, describeAction } from "../../core/actions.js";

const did = (...calls: [string, unknown, string?][]) =>
  actionsOf(
    calls
      .flatMap(([name, input, content = "ok"], id) => [
        {
          role: "assistant",
          content: "",
          calls: [{ id: `${id}`, name, arguments: typeof input === "string" ? input : JSON.stringify(input) }],
        },
        { role: "tool", call_id: `${id}`, content },
      ])
      .map((entry) => ({ ...entry, speaker: "a", agent_role: "a" })),
  ).map(describeAction);

test.each([
  ["cd x && npm i", ["ran cd x", "ran npm i"]],
  ["CI=1 timeout -s KILL 60 env -u X /usr/bin/npm test", ["ran npm test"]],
  ["bash -lc 'ls | xargs -n 1 yarn add'", ["ran bash -lc 'ls | xargs -n 1 yarn add'", "ran ls", "ran yarn add"]],
  ['x="$(npm root)"; if true; then make; fi', ["ran npm root", "ran true", "ran make"]],
  ["cat >a.txt <<'E'\nnpm i\nE", ["ran cat", "edited a.txt"]],
  [
    "(cd src && sed -i s/a/b/ x.js); head -n 3 y.js >/tmp/z",
    ["ran cd src", "ran sed -i s/a/b/ x.js", "edited src/x.js", "ran head -n 3 y.js", "read y.js"],
  ],
  ["command -v npm # npm i", ["ran command -v npm"]],
  [
    "cat /testbed/.agents/skills/go/SKILL.md",
    ["ran cat /testbed/.agents/skills/go/SKILL.md", "read .agents/skills/go/SKILL.md", "opened the skill go"],
  ],
])("%s", (command, actions) => expect(did(["Bash", { command }])).toEqual(actions));

test("each program's tools are the same actions", () => {
  const patch = "*** Begin Patch\n*** Update File: a.js\n@@\n+x\n*** End Patch";
  for (const call of [
    ["Edit", { file_path: "/testbed/a.js" }],
    ["write", { filePath: "a.js" }],
    ["edit", { path: "./a.js" }],
    ["apply_patch", patch],
    ["apply_patch", { patchText: patch }],
  ])
    expect(did(call)).toEqual(["edited a.js"]);
  expect(did(["Edit", { file_path: "a.js" }, "<tool_use_error>No."])).toEqual([]);
  expect(did(["Skill", { skill: "plugin:go" }], ["skill", { name: "go" }])).toEqual([
    "opened the skill go",
    "opened the skill go",
  ]);
  expect(did(["Bash", { command: "cd src" }], ["Bash", { command: "cat a.js" }]).at(-1)).toBe("read src/a.js");
  expect(did(["exec_command", { cmd: "cat a.js", workdir: "/testbed/src" }]).at(-1)).toBe("read src/a.js");
});

test("code mode counts what its script calls, and not what it says", () => {
  const script = 'const pm = "npm"; // yarn\ntext("yarn add"); await tools.exec_command({ cmd: pm + " i" });';
  expect(did(["exec", script])).toEqual(["ran npm i"]);
  expect(did(["exec", 'await Promise.all(["ls", "make"].map((cmd) => tools.exec_command({ cmd })))'])).toEqual([
    "ran ls",
    "ran make",
  ]);
});

test("no call can break the record", () => {
  const shellish = fc
    .array(fc.constantFrom(..."$(){}'\"`<>|&;\\\n #", "if", "bash -c ", "cd ", "eval ", "<<E", "a"), { maxLength: 30 })
    .map((parts) => parts.join(""));
  fc.assert(
    fc.property(fc.constantFrom("Bash", "exec", "Read", "apply_patch"), shellish, (name, text) =>
      Array.isArray(did([name, { command: text, input: text }], [name, text])),
    ),
    { seed: 1, numRuns: 500 },
  );
});

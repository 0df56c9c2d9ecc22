// biome-ignore-all lint/suspicious/noExplicitAny: the reference data is read as it is
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { DEFAULT_FILTER, isBlocked } from "../../agents/swe-agent/filter.js";
import { Processor, processHistory } from "../../agents/swe-agent/history.js";
import { FormatError, parseReply } from "../../agents/swe-agent/parsers.js";
import { readAgentConfig } from "../../agents/swe-agent/read-config.js";
import { checkTools } from "../../app/tools.js";
import { InputError } from "../../core/errors.js";
import { which } from "../../system/process.js";
import { readBundle } from "../../tools/bundles/bundle.js";
import { BASH, commandDocs, invokeFormat, signatureOf } from "../../tools/bundles/command.js";
import { readCommandFile } from "../../tools/bundles/legacy.js";
import { installed } from "../support/bundles.js";
import { folderWith, hasShared, readJson, SHARED } from "../support/cli.js";

// What SWE-agent's own code made of some inputs. Each deliberate departure is listed here, and in docs/reference/agent-configs.md.
const DATA = join(SHARED, "tool-bundles");
const cases = (file: string): any[] => (hasShared ? readJson(DATA, file) : []);
const reference = describe.skipIf(!hasShared);

reference("stock bundles", () => {
  const names = hasShared ? [...readdirSync(join(DATA, "bundles")).map((name) => `bundles/${name}`), "own/probe"] : [];
  test.each(names)("%s", (name) => {
    const expected = readJson(DATA, name, "expected.json");
    const { commands, stateCommand = null } = readBundle(join(DATA, name));
    const { schemas, docs } = checkTools({ paths: [join(DATA, name)] });
    expect({
      state_command: stateCommand,
      commands: commands.map((command, index) => ({
        name: command.name,
        end_name: command.endName,
        invoke_format: invokeFormat(command),
        function: schemas[index],
      })),
      command_docs: docs,
    }).toEqual(expected);
  });

  test("bash", () => {
    const expected = readJson(DATA, "builtin-bash.expected.json");
    const { schemas, docs } = checkTools({ paths: [join(folderWith({ "a.yaml": "agent: {}" }), "a.yaml")] });
    expect([schemas[0], docs]).toEqual([expected.commands[0].function, expected.command_docs]);
  });
});

reference("validation", () => {
  const REASONS: Record<string, RegExp> = {
    V2: /config\.yaml(?!: tools\.\w+: (docstring|arguments))/,
    V3: /to hide/,
    V4: /tools\.probe: (docstring|arguments|remove)/,
    V5: /follows an optional/,
    V6: /two arguments/,
    V7: /must begin with/,
    V8: /leaves out/,
    V9: /does not fit/,
    V10: /already defined/,
    V11: /enable_bash_tool/,
    V12: /has a docstring that/,
    V13: /end_name and no signature/,
  };
  test.each(cases("validation/verdicts.json"))("$file", ({ file, options = {}, valid, rule, ...expected }) => {
    const { hidden_tools, copies = 1, parse_function: type = "function_calling", ...more } = options;
    const tools = { bundles: Array(copies).fill({ path: "b", hidden_tools }), parse_function: { type }, ...more };
    const folder = folderWith({
      "b/config.yaml": readFileSync(join(DATA, "validation", file)),
      "agent.yaml": JSON.stringify({ agent: { tools } }),
    });
    const load = () => readAgentConfig(join(folder, "agent.yaml")).toolset;
    if (!valid) {
      expect(load).toThrow(InputError);
      return expect(load).toThrow(REASONS[rule]);
    }
    const { commands, env } = load();
    const own = commands.filter((command) => command !== BASH);
    const schemas = checkTools({ paths: [join(folder, "agent.yaml")] }).schemas.slice(commands.length - own.length);
    expect(commandDocs(own, env, "detailed")).toBe(expected.command_docs);
    expect(
      own.map((command, index) => ({
        name: command.name,
        invoke_format: invokeFormat(command),
        function: schemas[index],
      })),
    ).toEqual(expected.commands);
  });
});

reference("replies", () => {
  const editor = "str_replace_editor view /repo/a.py";
  /** The shell's input, or a format error's code. */
  const DEPARTURES: Record<string, string | { code: string }> = {
    // Nothing that a model writes ends the run.
    "json-array": { code: "invalid_json" },
    "json-null": { code: "invalid_json" },
    "view-range-integer": `${editor}  --view_range 3`,
    "unfilled-placeholder": "unfilled",
    "json/optional-left-out": "search_dir a",
    "xml_function_calling/range-trailing-text": "str_replace_editor view /r/a  --view_range '[1, 2] x'",
    // Null is an absent value.
    "view-range-null": editor,
    "replace-null": "str_replace_editor str_replace /repo/a.py   --old_str x",
    "required-null": { code: "missing_arg" },
    // Values arrive intact.
    "view-range-as-string": `${editor}  --view_range 3 9`,
    "xml_function_calling/range-negative": "str_replace_editor view /r/a  --view_range 1 -1",
    "open-space": 'open "my dir/a.py"',
    "kinds-all": `kinds p 'a b' 'it'"'"'s' --limit=5 1 --force '{"k":null,"n":[1,true]}' fast`,
    "edit-body-holds-end-name": "edit 1:1 << 'end_of_edit_'\na\nend_of_edit\nb\nend_of_edit_",
    "heredoc-unquoted-head": "note 'two words' << 'END_NOTE'\ntext\nEND_NOTE",
    "flag-in-brackets": "flagged --depth 2",
    "flag-in-brackets-absent": "flagged",
    // A heredoc leaves the lines around it alone.
    "thought_action/command-then-heredoc": "open a.py\nedit 1:1 << 'end_of_edit'\nvalue = 1\nend_of_edit",
    "thought_action/heredoc-then-command": "edit 1:1 << 'end_of_edit'\nx\nend_of_edit\nls",
    // `vi` blocks only the word.
    "blocked-by-prefix": "view_image a.png",
  };

  test.each([...cases("calls/function-calling.json"), ...cases("calls/text-parsers.json")])("$id", (given) => {
    const { id, parser = "function_calling", bundles, response, expected } = given;
    const commands = [BASH, ...bundles.flatMap((name: string) => readBundle(join(DATA, name)).commands)];
    const calls = response.tool_calls?.map(({ id, function: { name, arguments: values } }: any) => ({
      id,
      name,
      arguments: typeof values === "string" ? values : JSON.stringify(values),
    }));
    let actual: any;
    try {
      const { thought, action, input } = parseReply(parser, { content: response.message, calls }, commands);
      actual = { thought, action, shell_input: input, blocked: isBlocked(action, DEFAULT_FILTER) };
    } catch (error) {
      if (!(error instanceof FormatError)) throw error;
      actual = { error: "format", error_code: parser === "function_calling" ? error.code : null };
    }
    const departure = DEPARTURES[id];
    if (departure === undefined) return expect(actual).toEqual(expected);
    expect(actual).not.toEqual(expected);
    expect(actual).toMatchObject(
      typeof departure === "string" ? { shell_input: departure, blocked: false } : { error_code: departure.code },
    );
  });

  const OTHER_WORDS = ["virtualenv e", "view_image a.png", "makedepend", "lessc a"];
  test.each(cases("calls/blocklist.json"))("filter: $action", ({ action, blocked }) => {
    expect(isBlocked(action, DEFAULT_FILTER)).toBe(OTHER_WORDS.includes(action) ? !blocked : blocked);
  });
});

reference("history processors", () => {
  const KINDS = { is_demo: "demonstration" };
  const toEntry = (entry: any) => ({
    role: entry.role,
    content: typeof entry.content === "string" ? entry.content : entry.content[0].text,
    kind: entry.is_demo ? KINDS.is_demo : entry.message_type,
    calls: entry.tool_calls?.map((call: any) => ({ id: call.id, ...call.function })),
    cache: JSON.stringify(entry).includes("ephemeral") || undefined,
  });
  test.each(cases("history-processors.json"))("$id", ({ id, processors, history, expected }) => {
    // Models are sent text only.
    if (id === "image") return expect(() => Processor.parse(processors[0])).toThrow("not supported");
    // Tagged output is kept, and so is an entry with numbered lines and no header.
    const wanted =
      id === "tag-then-last-1" ? history : id === "closed-window" ? expected.toSpliced(8, 0, history[8]) : expected;
    const shown = processHistory(
      history.map(toEntry),
      processors.map((each: unknown) => Processor.parse(each)),
    );
    expect(shown.map(({ tags: _tags, ...entry }) => entry)).toEqual(wanted.map(toEntry));
  });
});

reference("legacy command files", () => {
  test.each(cases("legacy-commands.json"))("$id", ({ id, file_name, text, expected: given }) => {
    const read = () => readCommandFile(join(folderWith({ [file_name]: text }), file_name)).commands;
    if (given.error) return expect(read).toThrow(InputError);
    // `function greet() {` defines greet.
    const expected =
      id === "function-keyword" ? JSON.parse(JSON.stringify(given).replaceAll("functi", "greet")) : given;
    const commands = read();
    expect(commandDocs(commands, { WINDOW: 100 }, "brief")).toBe(expected.ParseCommandBash);
    expect(commandDocs(commands, { WINDOW: 100 }, "detailed")).toBe(expected.ParseCommandDetailed);
    expect(commands.map((command) => [command.name, signatureOf(command), command.endName])).toEqual(
      expected.commands
        .filter(({ name }: any) => !name.startsWith("_"))
        .map(({ name, signature, end_name }: any) => [name, signature ?? name, end_name]),
    );
  });
});

reference("shipped tools", () => {
  const DATA_LINE =
    /^( *\d+\t|\d+:|\[File: |\(\d+ more lines|\/repo(\S*|.* matches\))$|Line \d+:|- [EF]\d|Found \d|No matches|End of matches)/;
  const numbered = (lines: string[]) => lines.map((line, index) => `${String(index + 1).padStart(6)}\t${line}`);
  const DEPARTURES: Record<string, (step: any, steps: any[]) => object> = {
    "undo_edit /repo/n.txt": (_step, steps) => {
      const text = steps[0].changed_files["n.txt"];
      return { exit_code: 0, changed_files: { "n.txt": text }, data_lines: numbered(text.split("\n")) };
    },
    "--old_str --old": () => ({ exit_code: 15 }),
    "/repo/t.txt": () => ({ changed_files: { "t.txt": "\ta\nc\n" } }),
    "/repo/crlf.txt": () => ({ changed_files: { "crlf.txt": "a\r\nc\r\n" } }),
    "/repo/one.txt": () => ({ exit_code: 0, data_lines: numbered([""]) }),
    "open m.txt$": (_step, steps) => ({
      data_lines: steps[1].data_lines.map((line: string) => line.replace("n.txt", "m.txt")),
    }),
    "search_file z": () => ({ data_lines: [] }),
  };
  const filesIn = (folder: string) =>
    Object.fromEntries(
      readdirSync(folder, { recursive: true, encoding: "utf8" })
        .filter((name) => statSync(join(folder, name)).isFile())
        .map((name) => [name, readFileSync(join(folder, name), "utf8")]),
    );

  test.for(cases("tool-runs.json"))("$id", { timeout: 240_000 }, async ({ id, bundles, files, steps }, { skip }) => {
    skip(id === "line-edit" && which("flake8") === undefined && !process.env.CI, "flake8 is not installed");
    const repo = folderWith(files);
    const { run } = await (await installed(bundles, { repo, env: { WINDOW: 10, OVERLAP: 2 } })).start();
    for (const step of steps) {
      const before = filesIn(repo);
      const { output, exitCode } = await run(step.command);
      const departure = Object.entries(DEPARTURES).find(([pattern]) => new RegExp(pattern).test(step.command))?.[1];
      expect({
        command: step.command,
        exit_code: exitCode,
        data_lines: output.split("\n").filter((line) => DATA_LINE.test(line)),
        changed_files: Object.fromEntries(
          Object.entries(filesIn(repo)).filter(([name, text]) => before[name] !== text),
        ),
      }).toEqual({ ...step, ...departure?.(step, steps) });
    }
  });
});

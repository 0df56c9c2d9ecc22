// What an agent did, in the same terms whichever program it is. A transcript holds its sub-agents' calls too.

import { posix } from "node:path";
import { join as commandLine } from "shlex";
import { callsInScript } from "./code-mode.js";
import { isRecord, parseOrNothing } from "./json.js";
import { type Details, type Entry, TracedStep } from "./rollout.js";
import { commandsIn, pathFrom, type SimpleCommand } from "./shell-line.js";
import { clip } from "./text.js";

export type Action =
  | { kind: "run"; words: string[] }
  /** Paths start at the workspace. */
  | { kind: "read" | "edit" | "remove"; path: string }
  | { kind: "skill"; name: string };

/** The tools that take a shell line. Those that are true keep their folder from call to call. */
const SHELLS = new Map(
  Object.entries({
    Bash: true,
    shell_exec: true,
    bash: false,
    exec_command: false,
    shell: false,
    shell_command: false,
    write_stdin: false,
  }),
);
const READ_TOOL = /^(read|file_read|read_file|view_image)$/i;
const EDIT_TOOL = /^((multi|notebook)?edit|write|file_write|write_file|str_replace)$/i;
const PATCH_TOOL = /^(apply_)?patch$/;
const FAILED = /^(<tool_use_error>|error\b|apply_patch verification failed)/i;

const READERS = /^(cat|head|tail|less|more|nl|bat|sed|awk|grep|rg|jq)$/;
/** Their first word is a pattern or a program. */
const FILTERS = /^(sed|awk|grep|rg|jq|perl)$/;

export function actionsOf(transcript: readonly Entry[], trace?: Details): Action[] {
  const folders = new Map<string, string>();
  const actions = transcript.flatMap(({ calls = [], speaker }, place) =>
    calls.flatMap(({ id, name, arguments: text }) => {
      const result = transcript.find((entry, later) => later > place && entry.call_id === id)?.content ?? "";
      const ofCall = (tool: string, input: unknown): Action[] => {
        const fields = isRecord(input) ? input : { input };
        const field = (...names: string[]): string => String(names.map((one) => fields[one]).find(Boolean) ?? "");
        if (tool === "exec")
          return callsInScript(field("input", "code")).flatMap((call) => ofCall(call.name, call.input));
        if (!SHELLS.has(tool)) return FAILED.test(result) ? [] : ofTool(tool, field);
        const line = Array.isArray(fields.command)
          ? commandLine(fields.command.map(String))
          : field("command", "cmd", "chars");
        const { commands, cwd } = commandsIn(line, field("workdir") || folders.get(speaker));
        if (SHELLS.get(tool)) folders.set(speaker, cwd);
        return commands.flatMap(ofCommand);
      };
      return ofCall(name.replace(/^functions\W+/, ""), parseOrNothing(text) ?? text);
    }),
  );
  const typed = transcript.some(({ calls }) => calls?.length) ? [] : typedLines(transcript, trace);
  return [...actions, ...typed.flatMap((line) => commandsIn(line).commands.flatMap(ofCommand))].flatMap(withSkill);
}

/** SWE-agent and mini-swe-agent can have the model write its commands as text. */
function typedLines(transcript: readonly Entry[], trace: Details | undefined): string[] {
  const replies = transcript.filter(({ role }) => role === "assistant");
  return (
    TracedStep.array()
      .safeParse(trace?.steps)
      .data?.map(({ action }) => action) ??
    replies.flatMap(({ content }) => /mswea_bash_command>?(.*?)(?:```|<\/mswea)/s.exec(content)?.[1] ?? [])
  );
}

function ofTool(tool: string, field: (...names: string[]) => string): Action[] {
  const path = field("file_path", "filePath", "path", "notebook_path");
  // A plugin's skills bear its name too.
  if (/^skill$/i.test(tool))
    return [{ kind: "skill", name: field("skill", "name", "command").replace(/^.*:|^\//, "") }];
  if (PATCH_TOOL.test(tool)) return ofPatch(field("input", "patchText", "patch"), ".");
  if (tool === "str_replace_editor") return on(field("command") === "view" ? "read" : "edit", [path], ".");
  return READ_TOOL.test(tool) ? on("read", [path], ".") : EDIT_TOOL.test(tool) ? on("edit", [path], ".") : [];
}

function ofPatch(patch: string, cwd: string): Action[] {
  return [...patch.matchAll(/^(?:\*\*\* (Add File|Update File|Delete File|Move to): |\+\+\+ b\/)(.+)/gm)].flatMap(
    ([, verb, path = ""]) => on(verb === "Delete File" ? "remove" : "edit", [path.trim()], cwd),
  );
}

function ofCommand({ words, cwd, from, to, input }: SimpleCommand): Action[] {
  const [name = "", ...rest] = words;
  const operands = rest.filter((word) => !/^(-|\d+$)/.test(word)).slice(Number(FILTERS.test(name)));
  const isInPlace = /^(sed|perl)$/.test(name) && rest.some((word) => /^-\w*i|^--in-place/.test(word));
  const written = isInPlace || /^(tee|touch)$/.test(name) ? operands : /^(cp|mv)$/.test(name) ? operands.slice(-1) : [];
  const isPatch = PATCH_TOOL.test(name) || (name === "git" && rest[0] === "apply");
  // A script on the command line that writes may write any file that it names.
  const script =
    /^(python[\d.]*|node)$/.test(name) && /write/i.test(input + rest.join(" ")) ? input + rest.join(" ") : "";
  const named = Array.from(
    script.matchAll(/(?:open|Path|writeFile\w*)\(\s*["']([\w./-]+)["']/g),
    ([, path = ""]) => path,
  );
  return [
    ...(name ? [{ kind: "run" as const, words }] : []),
    ...on("read", [...from, ...(READERS.test(name) && !isInPlace ? operands : [])], cwd),
    ...on("edit", [...to, ...written, ...named], cwd),
    ...on("remove", name === "rm" ? operands : name === "mv" ? operands.slice(0, -1) : [], cwd),
    ...(isPatch ? ofPatch([input, ...rest].join("\n"), cwd) : []),
  ];
}

/** What lies outside the workspace, such as a scratch file, is no part of the record. */
function on(kind: "read" | "edit" | "remove", paths: readonly string[], cwd: string): Action[] {
  return paths.flatMap((given) => {
    const path = pathFrom(cwd, given).replace(/^(\/.*?)?\/testbed\/|^\/work\//, "");
    return given && !/^([/~$]|\.\.?(\/|$))/.test(path) ? [{ kind, path }] : [];
  });
}

function withSkill(action: Action): Action[] {
  if (action.kind !== "read" || posix.basename(action.path) !== "SKILL.md" || action.path.includes("*"))
    return [action];
  return [action, { kind: "skill", name: posix.basename(posix.dirname(action.path)) }];
}

export function describeAction(action: Action): string {
  if (action.kind === "run") return `ran ${clip(commandLine(action.words), 300)}`;
  if (action.kind === "skill") return `opened the skill ${action.name}`;
  return `${{ read: "read", edit: "edited", remove: "removed" }[action.kind]} ${action.path}`;
}

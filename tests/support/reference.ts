// The manual's generated pages. `npx vitest run tests/docs.test.ts --update` writes them.
import { z } from "zod";
import { CodingSettings } from "../../agents/coding/index.js";
import { ExternalSettings } from "../../agents/external/settings.js";
import { TeamFile } from "../../agents/teams/file.js";
import { PROVIDERS } from "../../models/providers.js";
import { GridFile } from "../../resolve/grid.js";
import { CasesFile } from "../../tasks/cases/file.js";
import { TaskFile } from "../../tasks/custom/index.js";
import { tasks } from "../../tasks/registry.js";
import { RepoTaskFile } from "../../tasks/repo/task-file.js";

const NOTE = "<!-- Generated from the code. Do not edit. -->\n\n";
const cell = (text = "") =>
  text
    .replaceAll("|", "\\|")
    .replace(/<(?=[a-zA-Z])/g, "\\<")
    .replaceAll("\n", " ");
const code = (text: string) => `\`${text.replaceAll("|", "\\|")}\``;
const table = (columns: string[], rows: string[][]) =>
  [columns, columns.map(() => "---"), ...rows].map((row) => `| ${row.join(" | ")} |`).join("\n");

const settings = Object.entries(tasks).flatMap(([task, { settings: own }]) =>
  Object.entries(own).map(([name, setting]) => ({ task, name, ...setting })),
);
const shared = [...new Set(settings.map(({ name }) => name))].map((name) => {
  const same = settings.filter((one) => one.name === name);
  return {
    ...same[0],
    variables: [...new Set(same.flatMap(({ variable }) => variable ?? []))],
    tasks: same.map(({ task }) => task).join(", "),
  };
});

export function commandsPage(program): string {
  const sections = program.commands.map((command) => {
    const flags = command.options.filter((option) => option.helpGroupHeading !== "Data:");
    const rows = [
      ...command.registeredArguments.map((argument) => [code(argument.name()), cell(argument.description)]),
      ...flags.map(({ flags: words, description, argChoices }) => [
        code(words),
        cell(description) + (argChoices ? `: ${argChoices.map(code).join(", ")}` : ""),
      ]),
    ];
    const more =
      flags.length < command.options.length ? "\n\nIt also takes [a task's own flags](keys.md#built-in-tasks)." : "";
    return `## ${command.name()}\n\n\`promptgrid ${command.name()} ${command.usage()}\`: ${command.description()}.\n\n${table(["Argument", "Meaning"], rows)}${more}`;
  });
  const statuses = [
    ["0", "The work is done."],
    ["1", "Nothing was found, or a check failed."],
    ["2", "The input or the set-up is wrong."],
    ["3", "The work is paused, and the same command continues it."],
  ];
  return `${NOTE}# Commands\n\nResults go to standard output, and all else to standard error. Where standard output is no terminal, a command that does work ends with one line of JSON there.\n\n${table(["Exit status", "Meaning"], statuses)}\n\n${sections.join("\n\n")}\n`;
}

/** Those that no table in the source describes. A test checks that the source reads no other. */
export const VARIABLES: Record<string, string> = {
  ...Object.fromEntries(
    Object.entries(PROVIDERS).flatMap(([name, { key, moved }]) => [
      ...(key ? [[key, `The key for \`${name}:\` models`]] : []),
      ...(moved ? [[moved.by, `Another address for \`${name}:\` models`]] : []),
    ]),
  ),
  TASK_ENDPOINTS: "As `--task-endpoints`",
  VLLM_BASE_URL: "The same, if that is not set",
  REFLECTION_MODEL_ID: "As `--reflection-model`",
  REFLECTION_MODEL_BASE_URL: "As `--reflection-endpoint`",
  PROMPTGRID_CACHE: "The folder of downloads and builds. The default is `promptgrid` in `XDG_CACHE_HOME`.",
  XDG_CACHE_HOME: "The default is `~/.cache`.",
  PROMPTGRID_SANDBOX_IMAGE: "The image in which Docker or Podman stands in for bubblewrap",
  PROMPTGRID_PLAN_SHARE: "As `--plan-share`",
  PROMPTGRID_LEASE_SECONDS:
    "How long a worker may be silent before another takes its rollouts. The default is 30. Give every machine the same.",
  LLAMA_SERVER: "The path of `llama-server`, for `local:` models",
  LLAMA_ARG_N_PARALLEL: "Requests at once, for `local:` models. llama.cpp's other `LLAMA_ARG_*` variables apply too.",
  HF_TOKEN: "The Hugging Face token. The default is that of `hf auth login`.",
  HF_TOKEN_PATH: "The file that holds it",
  HF_HOME: "Hugging Face's own folder, whose files are not fetched again",
  HF_ENDPOINT: "A mirror of the hub",
  HF_HUB_OFFLINE: "Downloads nothing from the hub",
  HTTPS_PROXY: "The proxy of requests and builds. `NO_PROXY` applies, and loopback is never proxied.",
  SSL_CERT_FILE: "The certificates of builds",
  PIP_INDEX_URL: "The Python index of builds, as is `UV_DEFAULT_INDEX`",
  WIKIPEDIA_USER_AGENT: "A contact address for `hotpotqa`, without which Wikimedia allows 10 requests a minute",
  SWE_SHELL_SANDBOX: "With `0`, `swe` and `swe-mini` run without the sandbox.",
  ...Object.fromEntries(
    settings.flatMap(({ task, name, variable }) =>
      variable ? [[variable, `The setting \`${name}\` of \`${task}\``]] : [],
    ),
  ),
};

export function variablesPage(): string {
  const rows = Object.entries(VARIABLES).map(([name, meaning]) => [code(name), meaning]);
  return `${NOTE}# Environment variables\n\nA flag wins over a variable, and a variable over \`grid.yaml\`.\n\n${table(["Variable", "Meaning"], rows)}\n`;
}

/** A shape that has been listed is not listed again. */
function keysOf(schema, path: string, seen: Map<string, string>): string[][] {
  const inner = [...(schema.anyOf ?? []), ...(schema.oneOf ?? [])].flatMap((one) => keysOf(one, path, seen));
  const items = schema.items ? keysOf(schema.items, `${path}[]`, seen) : [];
  const values =
    typeof schema.additionalProperties === "object" ? keysOf(schema.additionalProperties, `${path}.NAME`, seen) : [];
  const shape = JSON.stringify(schema.properties);
  if (shape && seen.has(shape)) return [[code(`${path}.…`), `As in ${seen.get(shape)}`]];
  if (shape) seen.set(shape, code(path));
  const own = Object.entries(schema.properties ?? {}).flatMap(([name, field]) => {
    const key = path ? `${path}.${name}` : name;
    const choices = [field, ...(field.anyOf ?? [])].flatMap((one) => one.enum ?? one.const ?? []);
    const isPlain = field.default !== undefined && typeof field.default !== "object" && field.const === undefined;
    const words = [
      cell(field.description).replace(/([^.])$/, "$1."),
      choices.length > 0 && `Takes ${choices.map(String).map(code).join(", ")}.`,
      isPlain && `Default: ${code(String(field.default))}.`,
      schema.required?.includes(name) && "Required.",
    ];
    return [[code(key), words.filter(Boolean).join(" ")], ...keysOf(field, key, seen)];
  });
  return [...own, ...inner, ...items, ...values];
}

export function keysPage(): string {
  const seen = new Map<string, string>();
  const files = {
    "cases.yaml": CasesFile,
    "task.yaml": TaskFile,
    "A mined task.yaml": RepoTaskFile,
    "grid.yaml": GridFile,
    "A coding agent in grid.yaml": CodingSettings,
    "An agent file": ExternalSettings,
    "A team file": TeamFile,
  };
  const sections = Object.entries(files).map(
    ([name, schema]) =>
      `## ${name}\n\n${table(["Key", "Meaning"], keysOf(z.toJSONSchema(schema, { io: "input", unrepresentable: "any" }), "", seen))}`,
  );
  const own = shared.map(({ name, help, schema, variables, tasks: of }) => {
    const usual = schema.safeParse(undefined).data;
    const flag = help ? code(`--${usual === true ? "no-" : ""}${name.replaceAll("_", "-")}`) : "";
    return [
      code(name),
      [flag, ...variables.map(code)].filter(Boolean).join(", "),
      cell(help ?? schema.description),
      usual === undefined ? "" : code(String(usual)),
      of,
    ];
  });
  return `${NOTE}# Keys of the files that you write

Paths start at the file that holds them. A file may be up to 16 MiB. Leaving \`schema\` out means version 1. [The JSON Schemas](../../schemas) let an editor complete and check these files.

${sections.join("\n\n")}

## Built-in tasks

Each is a key of a dataset in \`grid.yaml\`, as in \`django: { base: swe, repo: django/django }\`.

${table(["Key", "Flag or variable", "Meaning", "Default", "Tasks"], own)}\n`;
}

import { z } from "zod";
import { Api } from "../../core/chat.js";
import { isRecord } from "../../core/json.js";
import type { ModelFacts } from "../../core/topology.js";
import { assetPath } from "../../system/assets.js";
import { readYaml } from "../../system/input.js";
import type { Launching } from "../external/launcher.js";

export const CODING_AGENTS = ["codex", "claude-code", "opencode", "pi"] as const;
export type CodingAgent = (typeof CODING_AGENTS)[number];

export function isCodingAgent(name: string | undefined): name is CodingAgent {
  return CODING_AGENTS.some((known) => known === name);
}

const texts = z.array(z.string());
const settings = z.record(z.string(), z.json()).default({});

const Preset = z.strictObject({
  program: z.string(),
  package: z.string(),
  apis: z.partialRecord(Api, z.string()),
  /** The names of the files that it may read, of which the probe finds which it does. The first is the usual one. */
  instructions: z.tuple([z.string()], z.string()),
  /** Whether it reads such files in sub-folders too: `loaded` with a file there, or `told` to look for them. */
  nested: z.enum(["loaded", "told"]).optional(),
  /** Its own files and folders in a project, besides those of instructions and skills. */
  own: texts,
  /** Folders of Markdown files that are instructions too. */
  rules: texts.default([]),
  /** Whether such a file can include another, as `@path`. */
  imports: z.boolean().default(false),
  skills: texts,
  shell: z.strictObject({ tool: z.string(), argument: z.string() }),
  /** Its tool that reads a file. */
  reader: z.strictObject({ tool: z.string(), argument: z.string() }).optional(),
  /** The providers that it knows itself, each with its API. It then knows their models' settings too. */
  providers: z.record(z.string(), Api).default({}),
  /** Programs that it runs, and does not bring. */
  needs: texts.default([]),
  args: texts,
  env: settings,
  home: settings,
  /** What replaces entries of `env` and `home`, for one of `providers`. */
  known: z.strictObject({ env: settings, home: settings }).optional(),
});
export type Preset = z.infer<typeof Preset>;

export function presetOf(name: CodingAgent): Preset {
  return readYaml(assetPath("agents/coding/presets.yaml"), z.record(z.enum(CODING_AGENTS), Preset))[name];
}

export interface Access {
  origin: string;
  token: string;
  model: ModelFacts;
  /** The workspace. */
  root: string;
}

/** The preset's arguments, variables and files, with their slots filled. */
export function configure(preset: Preset, access: Access): { args: string[] } & Pick<Launching, "env" | "home"> {
  const { origin, model } = access;
  const { id, api, window } = model;
  const maker = model.provider ?? (id.startsWith("claude-") ? "anthropic" : /^(gpt-|o\d)/.test(id) ? "openai" : "");
  const known = preset.providers[maker] === api ? preset.known : undefined;
  const base = api === "messages" ? origin : `${origin}/v1`;
  const values = { ...access, model: id, api: preset.apis[api], base, provider: known ? maker : "promptgrid" };
  const fill = (text: string): string =>
    text.replace(
      /\{(origin|base|token|model|api|root|provider)\}/g,
      (_slot, name: keyof typeof values) => values[name] ?? "",
    );
  const filled = (_key: string, value: unknown): unknown => {
    if (value === "{window}") return window;
    if (isRecord(value) && "context" in value && !window) return undefined;
    if (isRecord(value)) return Object.fromEntries(Object.entries(value).map(([key, inner]) => [fill(key), inner]));
    return typeof value === "string" ? fill(value) : value;
  };
  const asTexts = (given: Preset["env"]): Record<string, string> =>
    Object.fromEntries(
      Object.entries(given).map(([name, value]) => [
        name,
        typeof value === "string" ? fill(value) : JSON.stringify(value, filled),
      ]),
    );
  return {
    args: preset.args.map(fill),
    env: { DO_NOT_TRACK: "1", ...asTexts({ ...preset.env, ...known?.env }) },
    home: asTexts({ ...preset.home, ...known?.home }),
  };
}

import { z } from "zod";
import { Api } from "../../core/chat.js";
import { isRecord } from "../../core/json.js";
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
  /** The files that it reads from the repository's root. The first is the usual one. */
  instructions: z.tuple([z.string()], z.string()),
  /** Whether such a file can include another, as `@path`. */
  imports: z.boolean().default(false),
  skills: texts,
  shell: z.strictObject({ tool: z.string(), argument: z.string() }),
  /** Programs that it runs, and does not bring. */
  needs: texts.default([]),
  args: texts,
  env: settings,
  home: settings,
});
export type Preset = z.infer<typeof Preset>;

export function presetOf(name: CodingAgent): Preset {
  return readYaml(assetPath("agents/coding/presets.yaml"), z.record(z.enum(CODING_AGENTS), Preset))[name];
}

export interface Access {
  origin: string;
  token: string;
  model: string;
  api: Api;
}

/** The preset's arguments, variables and files, with their slots filled. */
export function configure(preset: Preset, access: Access): { args: string[] } & Pick<Launching, "env" | "home"> {
  const { origin, api } = access;
  const values = { ...access, api: preset.apis[api], base: api === "messages" ? origin : `${origin}/v1` };
  const fill = (text: string): string =>
    text.replace(/\{(origin|base|token|model|api)\}/g, (_slot, name: keyof typeof values) => values[name] ?? "");
  const filled = (_key: string, value: unknown): unknown => {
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
    env: { DO_NOT_TRACK: "1", ...asTexts(preset.env) },
    home: asTexts(preset.home),
  };
}

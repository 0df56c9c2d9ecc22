// The agent's config that a job started from, in the deployed words.

import { existsSync } from "node:fs";
import { basename, resolve } from "node:path";
import { z } from "zod";
import { lastConfigPath } from "../../agents/swe-agent/config-paths.js";
import type { WrittenBack } from "../../agents/swe-agent/write-back.js";
import type { Candidate, Components } from "../../core/candidate.js";
import { InputError } from "../../core/errors.js";
import { canonical } from "../../core/hash.js";
import type { JobFile } from "../../core/job.js";
import { unique } from "../../core/lists.js";
import { loadGrid, variantOf } from "../../resolve/grid.js";

const StoredAgent = z
  .looseObject({
    agent_config: z.string().optional(),
    mini_config: z.string().optional(),
    settings: z.string(),
    tools: z.record(z.string(), z.string()).default({}),
  })
  .refine(({ agent_config, mini_config }) => agent_config ?? mini_config);
type StoredAgent = z.infer<typeof StoredAgent>;

interface FoundConfig {
  identity: unknown;
  components: Components;
  writeBack(candidate: Candidate): WrittenBack;
}

export function storedAgentOf(job: JobFile): StoredAgent | undefined {
  return StoredAgent.safeParse(job.settings.topology).data;
}

async function readSweAgent(path: string): Promise<FoundConfig> {
  const [{ identityOf }, { componentsOf }, { readAgentConfig }, { writeBack }] = await Promise.all([
    import("../../agents/swe-agent/index.js"),
    import("../../agents/swe-agent/components.js"),
    import("../../agents/swe-agent/read-config.js"),
    import("../../agents/swe-agent/write-back.js"),
  ]);
  const config = readAgentConfig(path);
  return { identity: identityOf(config), components: componentsOf(config), writeBack: (one) => writeBack(config, one) };
}

async function readMini(path: string): Promise<FoundConfig> {
  const { readMiniConfig, identityOf, componentsOf, rewrittenConfig } = await import(
    "../../agents/mini-swe-agent/index.js"
  );
  const config = readMiniConfig(path);
  return {
    identity: identityOf(path, config),
    components: componentsOf(config),
    writeBack: (candidate) => ({
      files: [
        { path: basename(path), content: Buffer.from(rewrittenConfig(path, config, candidate)), executable: false },
      ],
      notes: [],
    }),
  };
}

/** A job holds no paths, so the config is looked for by its name and recognized by its hashes. */
export async function findConfig(
  job: JobFile,
  stored: StoredAgent,
  options: { agentConfig?: string; grid?: string },
): Promise<FoundConfig> {
  const name = stored.agent_config ?? stored.mini_config ?? "";
  const places = options.agentConfig ? [options.agentConfig] : likelyPlaces(job, name, options.grid);
  const reasons: string[] = [];
  for (const path of places) {
    const config = await (stored.mini_config ? readMini : readSweAgent)(path);
    const now = StoredAgent.parse(config.identity);
    const differing = [
      ...(canonical(config.components) === canonical(job.seed.components) ? [] : ["its texts"]),
      ...(now.settings === stored.settings ? [] : ["its settings"]),
      ...Object.keys({ ...stored.tools, ...now.tools }).filter((tool) => stored.tools[tool] !== now.tools[tool]),
    ];
    if (!differing.length) return config;
    reasons.push(`${path} is not as the job found it. What differs: ${differing.join(", ")}.`);
  }
  const kind = stored.mini_config ? "mini-swe-agent" : "SWE-agent";
  const problem = reasons.join("\n") || `The job started from the ${kind} config ${name}, which was not found.`;
  throw new InputError(`${problem}\nPass the job's own with --agent-config FILE, or pass --texts-only.`);
}

function likelyPlaces({ cell, settings, seed }: JobFile, name: string, gridFile: string | undefined): string[] {
  const variant = variantOf(loadGrid(gridFile), "topologies", cell.topology);
  const places = [
    lastConfigPath(settings.topology, seed.components) ?? "",
    resolve(variant.dir, String(variant.settings.agent_config ?? variant.base)),
    ...[".", "config", "agents"].map((folder) => resolve(folder, name)),
  ];
  return unique(places).filter((path) => basename(path) === name && existsSync(path));
}

import type { TaskLoader } from "../core/task.js";
import type { DeclaredSettings } from "./declared.js";
import { COMMON_SETTINGS } from "./declared.js";
import {
  APIBANK_SETTINGS,
  APPS_SETTINGS,
  BFCL_SETTINGS,
  GPQA_SETTINGS,
  HOTPOTQA_SETTINGS,
  LCB_SETTINGS,
  TOOLHOP_SETTINGS,
} from "./settings.js";
import { SWE_MINI_SETTINGS, SWE_SETTINGS } from "./swe/settings.js";

export const tasks: Record<string, { settings: DeclaredSettings; load(): Promise<TaskLoader> }> = {
  swe: { settings: SWE_SETTINGS, load: async () => (await import("./swe/index.js")).loadSwe },
  "swe-mini": { settings: SWE_MINI_SETTINGS, load: async () => (await import("./swe/index.js")).loadSweMini },
  gpqa: { settings: GPQA_SETTINGS, load: async () => (await import("./benchmarks/gpqa/index.js")).loadGpqa },
  hotpotqa: {
    settings: HOTPOTQA_SETTINGS,
    load: async () => (await import("./benchmarks/hotpotqa/index.js")).loadHotpotqa,
  },
  math: { settings: COMMON_SETTINGS, load: async () => (await import("./benchmarks/math/index.js")).loadMath },
  lcb: { settings: LCB_SETTINGS, load: async () => (await import("./benchmarks/lcb/index.js")).loadLcb },
  apps: { settings: APPS_SETTINGS, load: async () => (await import("./benchmarks/apps/index.js")).loadApps },
  bfcl: { settings: BFCL_SETTINGS, load: async () => (await import("./benchmarks/bfcl/index.js")).loadBfcl },
  toolhop: {
    settings: TOOLHOP_SETTINGS,
    load: async () => (await import("./benchmarks/toolhop/index.js")).loadToolhop,
  },
  apibank: {
    settings: APIBANK_SETTINGS,
    load: async () => (await import("./benchmarks/apibank/index.js")).loadApibank,
  },
};

/** What a built-in task declares, or else what a task file shares with them all. */
export function settingsOf(task: string | undefined): DeclaredSettings {
  return (task !== undefined && Object.hasOwn(tasks, task) && tasks[task]?.settings) || COMMON_SETTINGS;
}

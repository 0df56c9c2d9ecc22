import type { AnyCheck } from "../../coding/checks/evaluate.js";
import type { EnvironmentChoices } from "../../coding/environments/choices.js";
import type { Check } from "../../core/checks.js";
import { hash } from "../../core/hash.js";

/** Where a case runs. */
export interface CasePlace extends EnvironmentChoices {
  /** Without one, the workspace starts empty. */
  folder?: string;
  /** Further files and folders, by their paths in the workspace. */
  files?: Record<string, string>;
  /** A script that fills the empty workspace, and the folder that it may read. */
  scaffold?: { script: string; root: string };
}

/** The rollout ends once one of these skills is open, or after so many replies. */
export interface Until {
  skills: string[];
  replies?: number;
}

export interface Case {
  id: string;
  prompt: string;
  checks: AnyCheck[];
  place: CasePlace;
  group?: string;
  until?: Until;
  /** Why it cannot be run as its author meant it. */
  refusal?: string;
}

/** Cases, from whichever format they were written in. */
export interface Suite {
  name: string;
  /** The file or folder that it came from. No agent sees it. */
  source: string;
  checks: Check[];
  cases: Case[];
  /** The folders of the skills under test, where those are not the project's own. */
  skills?: string[];
  steps?: number;
  repeats?: number;
  warnings?: string[];
}

/** A request that should open `wanted` and no skill of `unwanted`. */
export function triggerCase(
  prompt: string,
  { wanted, unwanted }: { wanted?: string; unwanted?: string },
  until: Until,
  place: CasePlace,
): Case {
  const checks: AnyCheck[] = [
    ...(wanted ? [{ name: `opens ${wanted}`, opens_skill: wanted, required: true }] : []),
    ...(unwanted
      ? [
          {
            name: /[*!]/.test(unwanted) ? "opens no wrong skill" : `leaves ${unwanted} shut`,
            never_opens_skill: unwanted,
            required: true,
          },
        ]
      : []),
  ];
  return { id: `trigger-${hash(prompt).slice(0, 8)}`, prompt, checks, place, until };
}

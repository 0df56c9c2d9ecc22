import type { Candidate } from "../../../core/candidate.js";
import type { Lab, Method, SearchResult } from "../../../core/lab.js";
import { type Bill, LandscapeLab } from "./lab.js";
import type { Models } from "./models.js";
import type { World } from "./world.js";

/** How a search ended. */
export interface Outcome extends Bill {
  world: World;
  incumbent: Candidate;
  gain?: SearchResult["gain"];
  seconds: number;
}

export async function searchWith<S>(
  method: Method<S>,
  world: World,
  models: Models,
  budget: number,
  { settings = {}, objective }: { settings?: object; objective?: Lab["objective"] } = {},
): Promise<Outcome> {
  const lab = new LandscapeLab(world, models, budget, undefined, undefined, objective);
  const started = performance.now();
  const { incumbent, gain } = await method.search(lab, method.settings.parse(settings));
  return { ...lab.bill, world, incumbent, gain, seconds: (performance.now() - started) / 1000 };
}

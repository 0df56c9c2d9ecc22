import { z } from "zod";
import { readAsset } from "../system/assets.js";

const Needs = z.object({
  /** Why each of these rows' tests cannot pass offline. */
  tests: z.record(z.string(), z.string()),
  /** The packages that these rows' test scripts install, and that their images lack. */
  installs: z.record(z.string(), z.array(z.string())),
});
const needs = Needs.parse(JSON.parse(readAsset("coding/swe_network_ids.json")));

export const ONLINE_TESTS: ReadonlyMap<string, string> = new Map(Object.entries(needs.tests));
export const LATE_INSTALLS: ReadonlyMap<string, string[]> = new Map(Object.entries(needs.installs));

/** Names those of the rows whose tests need a network, if any do. */
export function describeOnlineRows(ids: readonly string[]): string | undefined {
  const online = ids.filter((id) => ONLINE_TESTS.has(id));
  if (!online.length) return undefined;
  const list = online.map((id) => `${id} ${ONLINE_TESTS.get(id)}`).join("; ");
  return (
    `Tests have no network, and some need one: ${list}. ` +
    `Pass --exclude ${online.join(",")}, or --test-network to let the patched code online.`
  );
}

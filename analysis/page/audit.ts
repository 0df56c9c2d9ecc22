import { join } from "node:path";
import { AUDIT_ROLLOUTS, type AuditFile } from "../../core/audit.js";
import { WorkFolder } from "../../system/work-folder.js";
import { transcriptOf } from "../transcript.js";
import { LONGEST_MESSAGE } from "./data.js";
import { ReportFolder } from "./folder.js";
import { pageWith } from "./html.js";

/** Writes an audit's page into `out`, with the transcripts of its examples from `dir`. Gives the page's path. */
export function writeAuditPage(audit: AuditFile, dir: string, out: string): string {
  const [folder, work] = [new ReportFolder(out), new WorkFolder(join(dir, AUDIT_ROLLOUTS))];
  const shown = new Set(
    [...audit.rules, ...audit.skills].flatMap(({ examples }) => examples.map(({ rollout }) => rollout)),
  );
  for (const entry of shown.size ? work.entries({ spends: false }) : []) {
    if (entry.type !== "rollout" || !shown.has(entry.key)) continue;
    const transcript = transcriptOf({ withheld: false, read: (part) => part(work) }, entry, LONGEST_MESSAGE);
    folder.writeData(`rollout-${entry.key}`, JSON.stringify(transcript));
  }
  folder.finish(pageWith(new Map([["audit", JSON.stringify(audit)]])));
  return folder.page;
}

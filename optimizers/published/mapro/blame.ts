import type { Lab } from "../../../core/lab.js";
import { failed, type Rollout } from "../../../core/rollout.js";
import { clip } from "../../../core/text.js";
import { branches } from "../../shared/branches.js";
import { ran } from "../../shared/evidence.js";
import { orNone, promptsOf } from "../../shared/prompts.js";
import { managerOf, type Part } from "../../shared/team.js";
import { delegationsTo, outputOf, saidBy, type Trace, tracesOf } from "../../shared/traces.js";

const prompt = promptsOf("published/mapro");

export interface Feedback {
  overall: string;
  /** By role. */
  blame: Map<string, string>;
}

/** A role, and what each of the roles that it depends on gave it. */
interface Hearing {
  trace: Trace;
  role: string;
  sources: [role: string, output: string][];
}

/** Asks each role, on the worst rows, which of the roles that it depends on let it down. */
export async function assignBlame(lab: Lab, parts: Part[], rollouts: Rollout[], rows: number): Promise<Feedback> {
  const failures = rollouts.filter(failed).sort((a, b) => a.score - b.score);
  const traces = await tracesOf(lab, failures.slice(0, rows));
  const hearings = traces.flatMap((trace) =>
    parts.map((part) => ({ trace, role: part.role, sources: sourcesOf(lab, parts, part, trace) })),
  );
  const due = hearings.filter(({ trace, role, sources }) => sources.length && saidBy(trace, role).length);
  const complaints = (await branches(lab, due, hear)).flat();
  const against = (role: string): string[] => complaints.filter(([name]) => name === role).map(([, text]) => text);

  const examples = traces
    .slice(0, 2)
    .map(
      ({ rollout }) =>
        `It answered: ${orNone(clip(rollout.answer, 300))}\nThe scorer said: ${clip(rollout.feedback, 300)}`,
    );
  const counts = `${rollouts.filter(ran).length - failures.length} examples were solved, and ${failures.length} were not.`;
  return {
    overall: [counts, ...examples].join("\n"),
    blame: new Map(parts.map(({ role }) => [role, clip(against(role).join(" "), 800)])),
  };
}

function sourcesOf(lab: Lab, parts: Part[], { role, upstream }: Part, trace: Trace): Hearing["sources"] {
  const manager = managerOf(lab.seed.team);
  const said = (name: string): [string, string] => [name, outputOf(trace, name, 1)];
  if (role === manager) return parts.filter((part) => part.role !== role).map((part) => said(part.role));
  if (manager) return [[manager, delegationsTo(trace, role).at(-1) ?? ""]];
  return upstream ? [said(upstream.role)] : [];
}

async function hear(lab: Lab, { trace, role, sources }: Hearing): Promise<[string, string][]> {
  const question = prompt("blame", {
    role,
    input: clip(trace.input, 800),
    sources: sources.map(([name, text]) => `<source name="${name}">\n${orNone(clip(text, 600))}\n</source>`).join("\n"),
    output: orNone(clip(outputOf(trace, role, 1), 600)),
  });
  const reply = await lab.ask(question, { temperature: 0.2 });
  const names = sources.map(([name]) => name);
  return reply.finish === "stop" ? readBlame(reply.text, names) : [];
}

/** The `name: sentence` lines of a reply. Unknown names and all-clears are left out. */
export function readBlame(reply: string, names: readonly string[]): [string, string][] {
  return reply.split("\n").flatMap((line): [string, string][] => {
    const [label = "", ...rest] = line.split(":");
    const name = names.find(
      (known) =>
        known.toLowerCase() ===
        label
          .replace(/[*`]|^\s*-/g, "")
          .trim()
          .toLowerCase(),
    );
    const text = rest.join(":").replace(/^\*+/, "").trim();
    return name && text && !/^(none|no fault)\.?$/i.test(text) ? [[name, text]] : [];
  });
}

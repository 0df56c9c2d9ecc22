import { type Candidate, isToolText, pathOf, roleOf, type Team } from "../../core/candidate.js";
import type { Lab } from "../../core/lab.js";
import { at, unique } from "../../core/lists.js";
import { bullets } from "./prompts.js";

/** A role, as the methods that edit one prompt per role see it. */
export interface Part {
  role: string;
  duty: string;
  component: string;
  /** False when the job's `components` leave this role's prompt fixed. */
  editable: boolean;
  /** The stage before it, or its manager. */
  upstream?: Part;
}

/** The team's roles in speaking order, as a tree of hand-offs. Tells the user if tool texts are being left alone. */
export function partsOf(lab: Lab): Part[] {
  const { team, components } = lab.seed;
  if (Object.keys(components).some(isToolText)) {
    lab.note("This method edits role prompts only. Tool descriptions stay as they are.");
  }
  const editable = lab.editable(lab.seed);
  const names = [...editable, ...Object.keys(components)];
  const parts: Part[] = [];
  for (const role of unique([...team.roles.map(({ name }) => name), ...names.flatMap((name) => roleOf(name) ?? [])])) {
    // An agent without a prompt of its own is instructed by a file.
    const component = names.find((name) => roleOf(name) === role) ?? (team.roles.length === 1 && names.find(pathOf));
    if (!component) continue;
    const upstream = parts.findLast((part) => team.edges.some(([from, to]) => from === part.role && to === role));
    parts.push({ role, duty: dutyOf(team, role), component, editable: editable.includes(component), upstream });
  }
  return parts;
}

export function dutyOf(team: Team, role: string | undefined): string {
  return (team.roles.find(({ name }) => name === role) ?? at(team.roles, 0)).duty;
}

export function managerOf(team: Team): string | undefined {
  return team.topology === "centralized" ? at(team.roles, 0).name : undefined;
}

const WIRING: Record<string, string> = {
  independent: "Replicas of one role work apart, and then vote.",
  decentralized: "Peers of one role answer, read each other's answers, answer again, and then vote.",
  sequential: "The roles work in this order. Each reads the earlier ones' reports, and the last answers.",
  centralized: "The first role manages: it delegates to the others, and answers.",
};

/** The system in words: its wiring, roles and tools. */
export function describeTeam({ team, components }: Candidate): string {
  const tools = toolNames(components);
  return [
    WIRING[team.topology] ?? "One agent works alone.",
    bullets(team.roles.map(({ name, duty }) => `${name}: ${duty}`)),
    ...(tools.length ? [`Tools: ${tools.join(", ")}.`] : []),
  ].join("\n");
}

export function toolNames(components: Candidate["components"]): string[] {
  const texts = Object.keys(components).filter(isToolText);
  return unique(texts.map((name) => at(name.split("/"), 1)));
}

import { Random } from "../core/random.js";
import type { Received } from "../models/apis/codec.js";
import type { SimReply } from "./wire.js";

const MALFORMED_SHARE = 0.1;

function systemOf(request: Received): string {
  return request.messages.find((message) => message.role === "system")?.content ?? "";
}

export function inTeam(request: Received): boolean {
  return systemOf(request).includes("You are part of a team");
}

/** A manager's first reply hands work to each of its workers. */
export function delegations({ messages, tools }: Received): NonNullable<SimReply["calls"]> {
  if (messages.some(({ role }) => role === "assistant")) return [];
  return tools
    .filter((tool) => tool.name.startsWith("delegate_to_"))
    .map((tool) => ({ name: tool.name, arguments: { instructions: "Do your part, and report back." } }));
}

/** A final reply as the team's rules want it. A member who knows the row's lesson passes it on. */
export function asTeammate(request: Received, remark: string, lesson: string, reply: string): string {
  const system = systemOf(request);
  const said = remark + (lesson && inTeam(request) ? `${lesson}\n` : "");
  const summary = said.replaceAll("\n", " ").trim() || "Done.";
  const careless = new Random("format", request.seed).next() < MALFORMED_SHARE;
  const report = careless ? undefined : reportIn(system, summary);
  return `${report ?? said}${reply}${system.includes("write TERMINATE") ? "\nTERMINATE" : ""}`;
}

function reportIn(system: string, summary: string): string | undefined {
  if (system.includes("END_JSON_REPORT")) {
    const report = { status: "completed", summary, confidence: "medium", next: "Go on.", payload: {} };
    return `JSON_REPORT:\n${JSON.stringify(report)}\nEND_JSON_REPORT\n`;
  }
  if (!system.includes("[EVIDENCE_OR_TESTS]")) return undefined;
  return `[STATUS] completed\n[SUMMARY] ${summary}\n[EVIDENCE_OR_TESTS] None.\n[CONFIDENCE] medium\n[NEXT] Go on.\n`;
}

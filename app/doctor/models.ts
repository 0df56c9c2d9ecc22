import { z } from "zod";
import type { ChatReply, FunctionSchema, Message } from "../../core/chat.js";
import { InputError, Paused } from "../../core/errors.js";
import type { Task } from "../../core/task.js";
import { suggest } from "../../core/text.js";
import { type Model, ModelClient } from "../../models/client.js";
import { LocalModel } from "../../models/local/model.js";
import { loginOf } from "../../models/logins/names.js";
import { apiOf, type ModelSettings, type Purpose, samplingFor } from "../../models/settings.js";
import { Transport } from "../../models/transport.js";
import type { Grid } from "../../resolve/grid.js";
import { USUAL_BUDGET } from "../../resolve/grid.js";
import { ModelResolver, modelNames, SIM } from "../../resolve/models.js";
import { keyOf, openModel, priceOf } from "../../resolve/open-models.js";
import type { ModelOptions, Part } from "../../resolve/routes.js";
import { readAsset } from "../../system/assets.js";
import { attempt, type Report } from "./check.js";
import { checkSpeed } from "./speed.js";
import { explainNoCall, PROBE_TOOL, type ServerKind } from "./tools.js";

const PROBE_SECONDS = 120;
const GREETING = "Reply with the word OK.";
/** Who owns the models in each server's list of them. */
const OWNERS: Record<string, ServerKind> = { llamacpp: "llama.cpp", library: "ollama", vllm: "vllm", sglang: "sglang" };

const ModelList = z.object({ data: z.array(z.object({ id: z.string(), owned_by: z.string().nullish() })) });

interface Examination {
  grid: Grid;
  options: ModelOptions;
  tasks: Task[];
  needsTools: boolean;
  report: Report;
  notice(text: string): void;
}

/** Tries every endpoint of the chosen model and its reflection model, or of all the grid's models. */
export async function checkModels({ grid, options, tasks, needsTools, report, notice }: Examination): Promise<void> {
  const resolver = new ModelResolver(grid, options, notice);
  const jobs = { tasks, budget: grid.protocol.budget ?? USUAL_BUDGET };
  const seen = new Set<string>();
  const examine = async (part: Part, name: string): Promise<void> => {
    if (name === SIM) {
      if (part === "task")
        report({ status: "note", subject: "model sim", text: "it is simulated, and needs no server." });
      return;
    }
    // Only some methods embed.
    const tell: Report = (check) =>
      report(part === "embedding" && check.status === "failed" ? { ...check, status: "warning" } : check);
    const model = await attempt(`model ${name}`, tell, async () => {
      const spec = resolver.resolve(part, name);
      return openModel({ ...spec, settings: { ...spec.settings, price: await priceOf(spec, notice) } }, notice);
    });
    if (!model) return;
    for (const url of model.settings.endpoints.length ? model.settings.endpoints : [undefined]) {
      const subject = `${part === "task" ? "" : `${part} `}model ${name}${url ? ` at ${new URL(url).host}` : ""}`;
      if (seen.size === seen.add(`${name} ${url}`).size) continue;
      const reflects = name === modelNames(grid, options).reflection;
      await checkEndpoint({
        subject,
        part,
        model,
        url,
        jobs,
        reflects,
        needsTools: needsTools && part === "task",
        report: tell,
      });
    }
    await model.close();
  };
  for (const [part, name] of (await attempt("models", report, () => partsToCheck(grid, options))) ?? []) {
    if (part !== "reflection" || !resolver.reflectsForItself(modelNames(grid, options))) await examine(part, name);
  }
}

function partsToCheck(grid: Grid, options: ModelOptions): [Part, string][] {
  const { task, reflection, embedding } = modelNames(grid, options);
  const parts: [Part, string][] = [
    ["task", task],
    ["reflection", reflection],
  ];
  // A model from outside the grid has nothing to do with the grid's embedding model.
  if (embedding && Object.hasOwn(grid.models, task)) parts.push(["embedding", embedding]);
  if (options.model ?? options.taskEndpoints) return parts;
  const others = Object.keys(grid.models).filter((name) => ![task, reflection, embedding].includes(name));
  const partOf = (name: string): Part => (name === grid.protocol.embedding_model ? "embedding" : "task");
  return [...parts, ...others.map((name): [Part, string] => [partOf(name), name])];
}

interface Visit {
  subject: string;
  part: Part;
  model: Model;
  /** None for a model on this machine. */
  url: string | undefined;
  jobs: { tasks: Task[]; budget: number };
  needsTools: boolean;
  /** Whether the task's model reflects too. */
  reflects: boolean;
  report: Report;
}

async function checkEndpoint(visit: Visit): Promise<void> {
  const { subject, part, url, report } = visit;
  const { settings } = visit.model;
  const key = keyOf(settings);
  const alone = { retry_seconds: 1, timeout_seconds: Math.min(PROBE_SECONDS, settings.timeout_seconds) };
  // Replicas are tried one by one, or the client would steer round the dead one.
  const model = url ? new ModelClient({ ...settings, ...alone, endpoints: [url] }, key) : visit.model;
  const { ids, server } = url ? await listModels(url, settings) : { ids: [] as string[], server: "local" as const };
  try {
    const works = await attempt(subject, report, async () => {
      if (part !== "embedding") await checkChat({ ...visit, model }, server);
      else
        report({
          status: "ok",
          subject,
          text: `it gives ${(await model.embed(["rain"])).vectors[0]?.length} dimensions.`,
        });
      return true;
    });
    for (const text of model.adjustments)
      report({ status: "note", subject, text: `${text.slice(settings.id.length + 2)}.` });
    if (!works && ids.length && !ids.includes(settings.id)) {
      const text = `the server does not list "${settings.id}".`;
      report({ status: "failed", subject, text, fix: suggest(settings.id, ids) });
    }
    if (works && part !== "embedding" && !loginOf(settings.id)) await checkServer({ ...visit, model }, server);
  } finally {
    await model.close();
  }
}

/** Servers that people run on their own machines have traps of their own, and may be too slow for a job. */
async function checkServer({ subject, part, model, jobs, report }: Visit, server: ServerKind): Promise<void> {
  if (server === "ollama" && !model.settings.context_window) {
    const text = "Ollama drops the start of a long request without saying so.";
    const fix = "Set OLLAMA_CONTEXT_LENGTH, and give the same as the model's context_window.";
    report({ status: "warning", subject, text, fix });
  }
  const warning = model instanceof LocalModel && (await model.warning());
  if (warning) report({ status: "warning", subject, text: warning });
  if (!["local", "llama.cpp", "ollama"].includes(server)) return;
  await attempt(subject, report, () =>
    checkSpeed(subject, model, part === "task" ? jobs : { ...jobs, tasks: [] }, report),
  );
}

/**
 * A real tool call, its result and a further turn, since some servers fail only on the second or third request.
 * Each has the job's own sampling and output limit, which an account may not allow.
 */
async function checkChat(
  { subject, part, model, needsTools, reflects, report }: Visit,
  server: ServerKind,
): Promise<void> {
  const sampling = samplingFor(model.settings, "search");
  const greet = (purpose: Purpose): Promise<ChatReply> =>
    model.chat({
      messages: [{ role: "user", content: GREETING }],
      seed: 0,
      sampling: samplingFor(model.settings, purpose),
    });
  if (loginOf(model.settings.id)) {
    await greet("evaluation");
    return report({ status: "ok", subject, text: "it answers, through your own program." });
  }
  if (part === "task") await greet("evaluation");
  const first = part === "task" && !reflects ? undefined : await greet("reflection");
  if (first && part !== "task") {
    report({ status: "ok", subject, text: "it answers." });
    return checkCounts(subject, first, report);
  }
  const messages: Message[] = [
    { role: "system", content: "Use the tools that you are given." },
    { role: "user", content: readAsset("app/doctor/probe.md") },
  ];
  const ask = (tools: FunctionSchema[]): Promise<ChatReply> => model.chat({ messages, tools, seed: 0, sampling });
  let refusal = "";
  const reply = await ask([PROBE_TOOL]).catch((error: unknown) => {
    if (needsTools || !(error instanceof Paused) || !/\btools?\b/i.test(error.message)) throw error;
    refusal = error.message;
    return ask([]);
  });
  if (reply.finish === "overflow") throw new InputError("Even a short request overflows. Raise the server's window.");
  const calls = reply.message.calls ?? [];
  if (calls.some((call) => call.name === PROBE_TOOL.name)) {
    messages.push(reply.message, ...calls.map(({ id }): Message => ({ role: "tool", call_id: id, content: "Rain." })));
    const { message } = await ask([PROBE_TOOL]);
    messages.push({ ...message, calls: undefined }, { role: "user", content: GREETING });
    await ask([PROBE_TOOL]);
    report({ status: "ok", subject, text: "it answers, and calls tools." });
  } else {
    const why = refusal
      ? { text: "it answers, but made no tool call.", fix: refusal }
      : await explainNoCall(model, server, messages, reply);
    report({ status: needsTools ? "failed" : "warning", subject, ...why });
  }
  checkCounts(subject, reply, report);
}

function checkCounts(subject: string, reply: ChatReply, report: Report): void {
  if (reply.usage.output === null) {
    const text = "it reports no token counts, so costs will be unknown.";
    report({ status: "warning", subject, text, fix: "Turn on usage reporting in the server or its gateway." });
  }
}

/** The server's own list of its models explains a wrong ID, and tells which server it is. Many have none. */
async function listModels(url: string, settings: ModelSettings): Promise<{ ids: string[]; server: ServerKind }> {
  const transport = new Transport(keyOf(settings)?.trim(), 10, settings.headers);
  const outcome = await transport
    .send(url, { route: "/models", api: apiOf(settings) })
    .finally(() => transport.close());
  const served = ("json" in outcome && ModelList.safeParse(outcome.json).data?.data) || [];
  const owner = Object.keys(OWNERS).find((name) => served.some((model) => model.owned_by === name));
  return { ids: served.map((model) => model.id), server: OWNERS[owner ?? ""] ?? "unknown" };
}

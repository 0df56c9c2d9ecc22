import { addUsage, NO_USAGE, type Usage } from "../../core/chat.js";
import { InputError } from "../../core/errors.js";
import { hash } from "../../core/hash.js";
import type { Notice } from "../../core/progress.js";
import type { Model } from "../../models/client.js";
import { samplingFor } from "../../models/settings.js";
import { askFitted } from "../../protocol/ask.js";
import { JobSpending } from "../../protocol/job-spending.js";
import { Journal } from "../../protocol/journal.js";
import { chatBound, paidChat } from "../../protocol/paid-requests.js";
import { type CapLimits, SpendingCaps } from "../../protocol/spending-caps.js";
import { loadGrid } from "../../resolve/grid.js";
import { modelSpecs, SIM } from "../../resolve/models.js";
import { openModel, priceOf } from "../../resolve/open-models.js";
import { JobFolder } from "../../system/job-folder.js";
import { toRow } from "../../tasks/swe/rows.js";
import type { MineFolder } from "./folder.js";
import { type Ask, unspecifiedIn, writeIssue } from "./issue.js";
import { FROM_MESSAGE } from "./miner.js";

export type ForEach = <T>(items: T[], work: (item: T) => Promise<void>) => Promise<unknown>;

interface WriterOptions extends CapLimits {
  model?: string;
  taskEndpoints?: string[];
  grid?: string;
}

/** The model that writes issues, under the spending caps. */
export class Writer {
  private constructor(
    private readonly model: Model,
    private readonly caps: SpendingCaps,
    private readonly notice: Notice,
  ) {}

  /** A cap that cannot be kept is refused here, before the mining's minutes are spent. */
  static async open(options: WriterOptions, notice: Notice): Promise<Writer | undefined> {
    if (!options.model) return undefined;
    if (options.model === SIM)
      throw new InputError("The simulated model cannot write issues. Name a real one, or leave out --model.");
    const { task: spec } = modelSpecs(loadGrid(options.grid), { ...options, reflectionModel: options.model }, notice);
    const settings = { ...spec.settings, price: await priceOf(spec, notice) };
    const caps = new SpendingCaps(options);
    caps.check(chatBound(settings, { messages: [], seed: 0, sampling: samplingFor(settings, "reflection") }));
    return new Writer(await openModel({ ...spec, settings }, notice), caps, notice);
  }

  /** Replaces each commit message that nobody has edited. Gives what this run spent. */
  async writeIssues(folder: MineFolder, forEach: ForEach): Promise<Usage> {
    const { model, notice } = this;
    const [{ id, context_window }, sampling] = [model.settings, samplingFor(model.settings, "reflection")];
    const writer = hash(id, sampling);
    const journal = new Journal(new JobFolder(folder.dir), notice);
    const spending = new JobSpending(folder.dir, journal, this.caps, () => {});
    let usage = NO_USAGE;
    const ask: Ask = async (request) => {
      const key = hash(writer, request);
      const kept = journal.get("reply", key);
      if (kept) return kept;
      const reply = await askFitted(
        async (fitted) => {
          const paid = await paidChat(model, fitted, spending, { call: key, phase: "optimize", purpose: "reflection" });
          usage = addUsage(usage, paid.usage);
          return paid;
        },
        { ...request, sampling },
        context_window,
      );
      journal.append({ type: "reply", key, ...reply });
      return reply;
    };
    const due = folder.rows.filter(
      (row) =>
        row.problem_statement_source === FROM_MESSAGE &&
        row.problem_statement === row.commit_message &&
        row.unwritten_by !== writer,
    );
    await forEach(due, async (row) => {
      const text = await writeIssue(ask, toRow(row, row.instance_id), row.commit_message, row.new_names);
      const written = text && {
        problem_statement: text,
        problem_statement_source: `model-written (${id})`,
        unspecified: unspecifiedIn(text, row.new_names),
      };
      Object.assign(row, written || { unwritten_by: writer });
      folder.saveRows();
      notice(
        `${row.instance_id}: ${text ? "its issue is written" : "each draft copied the fix or was cut off, so the commit message stays"}`,
      );
    }).finally(() => journal.close());
    return usage;
  }

  close(): ReturnType<Model["close"]> {
    return this.model.close();
  }
}

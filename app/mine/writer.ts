import type { Usage } from "../../core/chat.js";
import { InputError } from "../../core/errors.js";
import { hash } from "../../core/hash.js";
import type { Notice } from "../../core/progress.js";
import { head } from "../../core/text.js";
import type { Model } from "../../models/client.js";
import { samplingFor } from "../../models/settings.js";
import type { Work } from "../../protocol/work.js";
import { loadGrid } from "../../resolve/grid.js";
import { modelSpecs, SIM } from "../../resolve/models.js";
import { openModel, priceOf } from "../../resolve/open-models.js";
import { toRow } from "../../tasks/swe/rows.js";
import type { MineFolder } from "./folder.js";
import { type Ask, writeIssue } from "./issue.js";
import { FROM_MESSAGE } from "./miner.js";

export type ForEach = <T>(items: T[], work: (item: T) => Promise<void>) => Promise<unknown>;

interface WriterOptions {
  model?: string;
  taskEndpoints?: string[];
  grid?: string;
}

/** The model that writes issues. */
export class Writer {
  private constructor(
    readonly model: Model,

    private readonly notice: Notice,
  ) {}

  static async open(options: WriterOptions, notice: Notice): Promise<Writer | undefined> {
    if (!options.model) return undefined;
    if (options.model === SIM)
      throw new InputError("The simulated model cannot write issues. Name a real one, or leave out --model.");
    const { task: spec } = modelSpecs(loadGrid(options.grid), { ...options, reflectionModel: options.model }, notice);
    const settings = { ...spec.settings, price: await priceOf(spec, notice) };
    return new Writer(openModel({ ...spec, settings }, notice), notice);
  }

  /** Replaces each commit message that nobody has edited. Gives what this run spent. */
  async writeIssues(work: Work, folder: MineFolder, forEach: ForEach): Promise<Usage> {
    const { model, notice } = this;
    const [{ id }, sampling] = [model.settings, samplingFor(model.settings, "reflection")];
    const writer = hash(id, sampling);

    const ask: Ask = (request) => work.ask(hash(writer, request), model, { ...request, sampling }, "reflection");
    const due = folder.rows.filter(
      (row) =>
        row.problem_statement_source === FROM_MESSAGE &&
        row.problem_statement === row.commit_message &&
        row.unwritten_by !== writer,
    );
    await forEach(due, async (row) => {
      const draft = await writeIssue(ask, toRow(row, row.instance_id), row.commit_message, row.new_names);
      const source = `model-written (${id})`;
      if ("fault" in draft) row.unwritten_by = writer;
      else
        Object.assign(row, {
          problem_statement: draft.text,
          problem_statement_source: source,
          unspecified: [],
          gives_fix: [],
        });
      folder.saveRows();
      notice(
        `${row.instance_id}: ${"text" in draft ? "its issue is written and checked" : `the commit message stays, since the last draft ${head(draft.fault, 200)}`}`,
      );
    });
    return work.ledger().paidNow;
  }

  close(): ReturnType<Model["close"]> {
    return this.model.close();
  }
}

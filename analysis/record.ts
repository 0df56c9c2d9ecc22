import type { Candidate } from "../core/candidate.js";
import type { JobFile, OptimizationFile, SelectionFile } from "../core/job.js";
import type { EntryOf, JournalEntry } from "../core/journal.js";
import type { Notice } from "../core/progress.js";
import { WorkFolder } from "../system/work-folder.js";
import { type Redact, redactorFor, WITHHELD } from "./confidential.js";
import { type FoundJob, isConfidential, unlessBroken } from "./jobs.js";

export interface ReadOptions {
  includeConfidential: boolean;
  notice: Notice;
}

/** What a job has stored so far. A part that is missing or broken is left out, and the rest still serves. */
export class JobRecord {
  readonly folder: WorkFolder;
  readonly file: JobFile | undefined;
  readonly optimization: OptimizationFile | undefined;
  readonly selection: SelectionFile | undefined;
  readonly entries: JournalEntry[] = [];
  /** Whether the rows' text must be kept out of whatever is made from this record. */
  readonly withheld: boolean;
  readonly #candidates = new Map<string, Candidate | undefined>();
  readonly notice: Notice;
  #redact: Redact | undefined;

  constructor(
    readonly job: FoundJob,
    { includeConfidential, notice }: ReadOptions,
  ) {
    this.notice = notice;
    this.folder = new WorkFolder(job.dir);
    this.file = this.read((folder) => folder.read("job"));
    this.optimization = this.read((folder) => folder.read("optimization"));
    this.selection = this.read((folder) => folder.read("selection"));
    this.read((folder) => {
      for (const entry of folder.entries({ spends: !job.result?.usage, notice })) this.entries.push(entry);
    });
    // A folder with a result alone has nothing to withhold.
    const hasTexts = Boolean(this.file ?? this.optimization ?? this.selection ?? this.entries[0]);
    this.withheld = !includeConfidential && isConfidential(this.file) && hasTexts;
    const { seed, incumbent } = { ...this.file, ...this.optimization, ...this.selection };
    for (const known of [seed, incumbent]) if (known) this.#candidates.set(known.id, known);
  }

  get seed(): Candidate | undefined {
    return this.file?.seed ?? this.selection?.seed;
  }

  get incumbent(): Candidate | undefined {
    return this.optimization?.incumbent ?? this.selection?.incumbent;
  }

  read<T>(part: (folder: WorkFolder) => T): T | undefined {
    return unlessBroken(this.notice, () => part(this.folder));
  }

  all<Type extends JournalEntry["type"]>(type: Type): EntryOf<Type>[] {
    return this.entries.filter((entry): entry is EntryOf<Type> => entry.type === type);
  }

  candidate(id: string): Candidate | undefined {
    if (!this.#candidates.has(id)) {
      this.#candidates.set(
        id,
        this.read((folder) => folder.readCandidate(id)),
      );
    }
    return this.#candidates.get(id);
  }

  /** A candidate's texts as they may be shown. A role's demonstrations are `demonstrations/<role>`. */
  textsOf({ components, demonstrations }: Candidate): Record<string, string> {
    return Object.fromEntries([
      ...Object.entries(components).map(([name, text]) => [name, this.redact(text)]),
      ...Object.entries(demonstrations).map(([role, text]) => [
        `demonstrations/${role}`,
        this.withheld && text ? WITHHELD : text,
      ]),
    ]);
  }

  redact(text: string): string {
    if (!this.withheld) return text;
    this.#redact ??= redactorFor(
      this.folder,
      this.all("rollout"),
      Object.values(this.seed?.components ?? {}),
      this.notice,
    );
    return this.#redact(text);
  }
}

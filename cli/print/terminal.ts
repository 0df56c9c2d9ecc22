import { checkTable } from "../../analysis/check-table.js";
import { classTables } from "../../analysis/class-tables.js";
import type { Change, Step } from "../../analysis/lineage.js";
import type { Story } from "../../analysis/story.js";
import {
  changeOn,
  changesHeading,
  EDIT_EFFECTS,
  editCells,
  explainConfirmation,
  explainNoChange,
  explainParts,
  explainUnfinished,
  factsOf,
  flippedRows,
  hasSearched,
  listedSteps,
  originOf,
  roleOfStep,
  SEARCH_SCORES,
  scoreText,
  standingOf,
  statusText,
  WITHHELD_NOTE,
} from "../../analysis/story-words.js";
import { formatTable, type Table } from "../../analysis/tables.js";
import type { Part, Transcript } from "../../analysis/transcript.js";
import { wordDiff } from "../../analysis/word-diff.js";
import { explainPower, explainVerdict, interval, LABEL_MEANINGS, VERDICTS } from "../../analysis/words.js";
import { cellId } from "../../core/job.js";
import { percent, signed, spending } from "../../core/numbers.js";
import { printable } from "../../core/text.js";

/** The most harmful of the dropped edits are worth a look. */
const DROPPED_EDITS = 5;

const STYLES = { bold: 1, dim: 2, red: 31, green: 32, cyan: 36 };

/** Unchanged text between two edits keeps this many characters beside each. */
const CONTEXT = 160;

/** Tells a job's story as text. Whatever a user or a model wrote passes through `printable`. */
export class Terminal {
  constructor(private readonly colour: boolean) {}

  /** The verdict, and the texts that changed. */
  summary(story: Story): string {
    const { label, nonconformance_reasons: reasons } = story;
    const why = label === "non-conformant" && reasons.length ? ` (${reasons.join("; ")})` : "";
    return sections([
      [
        this.#paint("bold", cellId(story.cell) + markOf(story)),
        ...(label === "conformant" ? [] : [printable(LABEL_MEANINGS[label] + why)]),
        ...(story.withheld ? [WITHHELD_NOTE] : []),
      ],
      this.#outcome(story),
      story.confirmation
        ? [`${this.#paint("bold", `Compared further: ${story.confirmation.verdict}.`)} ${explainConfirmation(story)}`]
        : [],
      explainParts(story),
      this.#section(changesHeading(story), hasSearched(story) ? this.#changes(story) : []),
      story.cautions.map((text) => printable(`Caution: ${text}`)),
    ]);
  }

  story(story: Story): string {
    const { ablation } = story;
    const marked = markOf(story);
    const { listed, folded } = listedSteps(story);
    return sections([
      [this.summary(story).trimEnd()],
      this.#section(`Edits weighed${marked}`, this.#edits(story)),
      this.#section(`What each change contributed, on validation rows${marked}`, [
        ...(ablation ? table(ablationTable(ablation)) : []),
        ...(ablation?.warnings.map(printable) ?? []),
      ]),
      ...[checkTable(story.checks) ?? [], classTables(story)]
        .flat()
        .map(({ title, columns, rows }) =>
          this.#section(`${title}${marked}`, table({ columns, rows: rows.map((row) => row.map(asCell)) })),
        ),
      this.#section(`Test rows that flipped${marked}`, table(flipTable(story))),
      this.#section(`Teams tried${marked}`, table(teamTable(story))),
      this.#section(`Lineage${marked}`, [
        ...listed.map((step) => this.#step(step, story)),
        ...folded.map(({ remark }) => remark),
        ...(listed.some(({ score }) => score !== null) ? [this.#paint("dim", SEARCH_SCORES)] : []),
      ]),
      this.#section("Notes", story.notes.map(printable)),
    ]);
  }

  #edits({ edits }: Story): string[] {
    const listed = edits.filter(({ kept }, place) => kept || place >= edits.length - DROPPED_EDITS);
    const lines = listed
      .map(editCells)
      .flatMap(([change = "", outcome, effect, tried, rows]) => [
        printable(change),
        indent(printable(`${outcome}, ${effect}, tried in ${tried}, suggested by ${rows}`)),
      ]);
    const more = edits.length - listed.length;
    if (more) lines.push(`${more} more were dropped. --json lists them all.`);
    return lines.length ? [...lines, this.#paint("dim", EDIT_EFFECTS)] : [];
  }

  /** A word diff of each changed text: `[-removed-]` and `{+added+}`. */
  #changes(story: Story): string[] {
    const { best } = story;
    if (!best) return [];
    const team = best.team === best.seed_team ? [] : [printable(`team: ${best.seed_team} → ${best.team}`)];
    const texts = best.changes.flatMap((change) => [this.#paint("cyan", change.component), indent(this.#diff(change))]);
    return team.length + texts.length ? [...team, ...texts] : [explainNoChange(story)];
  }

  transcript(transcript: Transcript, title: string): string {
    const { key, row, phase, score, outcome, tokens, team_facts, facts, turns, withheld } = transcript;
    const text = (content: string): string[] => (content ? [printable(content.trimEnd())] : []);
    return sections([
      [
        this.#paint("bold", `${title}: ${phase} row ${row} scored ${scoreText(score)}`),
        printable(`rollout ${key}, ${outcome}, ${spending({ tokens, cost: null })}`),
        ...[...team_facts, ...facts].map(([name, fact]) => printable(`${name}: ${fact}`)),
        ...(withheld ? [WITHHELD_NOTE] : []),
      ],
      ...turns.map(({ speaker, parts }) =>
        this.#section(
          `── ${speaker} ──`,
          parts.flatMap((part) => this.#part(part)),
        ),
      ),
      this.#section("Answer", text(transcript.answer)),
      this.#section("Failing tests", transcript.failing_tests.map(printable)),
      this.#section("Feedback", text(transcript.feedback)),
    ]);
  }

  #outcome(story: Story): string[] {
    const { figures } = story;
    const facts = factsOf(story).map(({ name, value, detail }) => {
      const marked = name === "Gain" ? value + markOf(story) : value;
      return printable(`  ${name.padEnd(11)} ${marked.padEnd(26)} ${detail}`.trimEnd());
    });
    if (!figures) return [explainUnfinished(story), ...facts];
    const verdict = this.#paint("bold", `Verdict: ${VERDICTS[figures.verdict]}.`);
    return [`${verdict} ${explainVerdict(figures)}`, explainPower(figures), ...facts];
  }

  #diff({ before, after }: Change): string {
    const pieces = wordDiff(before, after).map(({ kind, text }) => {
      if (kind !== "same")
        return kind === "added" ? this.#paint("green", `{+${text}+}`) : this.#paint("red", `[-${text}-]`);
      if (text.length <= 3 * CONTEXT) return printable(text);
      const [start, end] = [text.slice(0, CONTEXT).replace(/\S*$/, ""), text.slice(-CONTEXT).replace(/^\S*/, "")];
      return printable(`${start}[…]${end}`);
    });
    return pieces.join("").trimEnd();
  }

  #step(step: Step, story: Story): string {
    const { number, status, score, reason, changes, team } = step;
    const [{ best }, role] = [story, roleOfStep(step, story)];
    const facts = [
      `${`#${number} ${originOf(step)}`.trim()}: ${statusText(step)}`,
      score !== null && `scores ${percent(score)}`,
      team !== best?.seed_team && team,
      changes.length > 0 &&
        `edits ${changes.length > 3 ? `${changes.length} texts` : changes.map(({ component }) => component).join(", ")}`,
      status !== "seed" && reason,
    ];
    const line = facts.filter(Boolean).join("; ");
    if (role) return this.#paint("bold", `${line} (${role})`);
    return status === "rejected" || status === "refused" ? this.#paint("dim", line) : printable(line);
  }

  #part({ kind, tool, text }: Part): string[] {
    const body = text.trimEnd() ? [indent(printable(text.trimEnd()))] : [];
    return [this.#paint("cyan", tool ? `${kind} ${tool}` : kind), ...body];
  }

  #section(title: string, lines: string[]): string[] {
    return lines.length ? [this.#paint("bold", title), ...lines.map(indent)] : [];
  }

  #paint(style: keyof typeof STYLES, text: string): string {
    return this.colour ? `\x1b[${STYLES[style]}m${printable(text)}\x1b[0m` : printable(text);
  }
}

function markOf({ label }: Story): string {
  return label === "conformant" ? "" : ` (${label})`;
}

export function ablationTable({ parts, total }: NonNullable<Story["ablation"]>): Table {
  const rows = [...parts, { ...total, name: "all together" }].map((part) => {
    return [part.name, { numeral: signed(part.contribution_pp) }, interval(part.confidence_interval_pp)];
  });
  return { columns: ["change", "points", "95% interval"], rows };
}

function asCell(text: string, column: number): string | { numeral: string } {
  return column && /^[\d.%→ ]+$/.test(text) ? { numeral: text } : text;
}

function flipTable(story: Story): Table {
  const rows = flippedRows(story).map((row) => {
    const scores = [row.baseline, row.deployed].map(({ score }) => ({ numeral: scoreText(score) }));
    return [row.row, ...scores, changeOn(row) > 0 ? "rose" : "fell"];
  });
  return { columns: ["row", "baseline", "deployed", "change"], rows };
}

function teamTable({ teams }: Story): Table {
  const rows = teams.map((point) => [
    point.team,
    { numeral: percent(point.score) },
    spending(point),
    standingOf(point),
  ]);
  return { columns: ["team", "score", "per rollout", "standing"], rows };
}

function table(content: Table): string[] {
  return content.rows.length ? [formatTable(content, "table").trimEnd()] : [];
}

function indent(text: string): string {
  return text.replace(/^(?=.)/gm, "  ");
}

function sections(all: string[][]): string {
  const filled = all.filter((lines) => lines.length);
  return `${filled.map((lines) => lines.join("\n")).join("\n\n")}\n`;
}

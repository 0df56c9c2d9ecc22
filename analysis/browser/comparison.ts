import type { Finding } from "../../core/comparison.js";
import { spending } from "../../core/numbers.js";
import { looksChart } from "../charts/looks.js";
import { checkTable } from "../check-table.js";
import { comparisonFacts, explainStop, sumUpComparison, waysOn } from "../comparison-words.js";
import type { ComparisonPage } from "../page/data.js";
import { explainUnfinished, WITHHELD_NOTE } from "../story-words.js";
import { describeFlaky } from "../words.js";
import type { Child } from "./dom.js";
import { banner, h, link, longTable, pill, section } from "./dom.js";
import { figure } from "./figure.js";
import { rowList } from "./row.js";

export function comparisonPage(comparison: ComparisonPage, page: string, back: string): Child {
  const { title, name, label, found, standing, paid, looks, withheld } = comparison;
  const figures = [...(found ? comparisonFacts(found) : []), ["Paid", spending(paid)] as const];
  const facts = figures.map(([term, value]) => h("div", h("dt", term), h("dd", value)));
  const checks = checkTable({ A: found?.a.checks, B: found?.b.checks });
  const remarks = found
    ? [explainStop(found), ...waysOn(found), ...describeFlaky(found.flaky_ids), ...found.cautions]
    : [];
  return [
    h("header", h("nav", link("a", back, "← All results")), h("h1", title), h("p.muted", h("code", name))),
    banner(label),
    withheld && h("p.banner", WITHHELD_NOTE),
    h(
      "div.card",
      standing &&
        h("p.lead", explainUnfinished({ standing }), found && " The verdict below is that of an earlier command."),
      found && h("p.lead", verdictPill(found.verdict), " ", sumUpComparison(found)),
      remarks.map((text) => text && h("p.muted", text)),
      h("dl.facts", facts),
    ),
    checks &&
      section(
        checks.title,
        longTable("table.classes", checks.columns, checks.rows, (row) => row, 12),
      ),
    looks.length > 0 && h("section", figure(looksChart(comparison))),
    comparison.rows.length > 0 && section("Rows that flipped", rowList(comparison, page, !standing)),
  ];
}

export function verdictPill(verdict: Finding["verdict"]): HTMLElement {
  return pill(verdict === "better" || verdict === "worse" ? verdict : "cannot_tell", verdict);
}

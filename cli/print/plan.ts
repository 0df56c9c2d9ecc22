import { createInterface } from "node:readline/promises";
import { CheckFailed } from "../../core/errors.js";
import { duration } from "../../core/numbers.js";
import type { Bill, Plan, Span } from "../../core/plan.js";
import type { Hooks, PlanHook } from "../../resolve/options.js";
import { printSummary } from "./json.js";
import { type Screen, withProgress } from "./progress.js";

/** Prints a dry run: in words on standard error, and as one JSON line, with `about`, on standard output. */
export function printPlan(plan: Plan, about: object = {}): void {
  console.error(`${describePlan(plan)}\n\nNext: the same command without --dry-run.`);
  printSummary({ status: "planned", ...about, ...plan });
}

function describePlan({ rollouts, finished_rollouts, proposals, bill, simulated }: Plan): string {
  const phases = Object.entries(rollouts).filter(([, count]) => count > 0);
  const lines = [
    phases.length
      ? `Rollouts to run, at most: ${phases.map(([phase, count]) => `${count} to ${phase}`).join(", ")}.`
      : !bill.tokens.high && "There is nothing left to run.",
    finished_rollouts > 0 && `${finished_rollouts} are finished, and will not be paid for again.`,
    proposals !== null && `The budget buys about ${proposals} proposals.`,
    bill.tokens.high > 0 && describeBill(bill),
    simulated && "The model is simulated.",
  ];
  return lines.filter(Boolean).join("\n");
}

function describeBill({ tokens, cost, seconds, basis }: Bill): string {
  const range = ({ low, typical, high }: Span, text: (value: number) => string, unit = ""): string =>
    `${text(typical)}${unit} (${text(low)} to ${text(high)})`;
  const parts = [
    cost?.high &&
      range(
        cost,
        (dollars) => `$${dollars < 0.01 ? Number(dollars.toPrecision(1)) : dollars.toFixed(dollars < 10 ? 2 : 0)}`,
      ),
    range(tokens, (count) => count.toLocaleString("en", { notation: "compact" }), " tokens"),
    range(seconds, duration),
  ];
  const from = basis === "sizes" ? "the texts' sizes. The range narrows once some rollouts have run" : basis;
  return `Expect about ${parts.filter(Boolean).join(", ")}.\nThat goes by ${from}.${cost ? "" : " For dollars, pass --price IN,OUT."}`;
}

/** As `withProgress`, for work that costs money. It shows the bill, and in a terminal asks before spending without a cap. */
export function withBill<T>(work: (hooks: Required<Hooks & PlanHook>, screen: Screen) => Promise<T>): Promise<T> {
  return withProgress((hooks, screen) => {
    const onPlan = async (plan: Plan, mayAsk: boolean): Promise<void> => {
      if (!plan.bill.tokens.high || (plan.simulated && plan.bill.cost?.high === 0)) return;
      screen.say(describePlan(plan));
      if (!mayAsk || !process.stdin.isTTY || !process.stderr.isTTY) return;
      const terminal = createInterface({ input: process.stdin, output: process.stderr });
      const answer = await terminal
        .question("There is no --max-cost or --max-tokens. Go on? (--yes skips this) [y/N] ")
        .catch(() => "");
      terminal.close();
      if (!/^y(es)?$/i.test(answer.trim())) throw new CheckFailed("Stopped. Nothing was spent.");
    };
    return work({ ...hooks, onPlan }, screen);
  });
}

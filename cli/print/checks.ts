import { checkTable } from "../../analysis/check-table.js";
import { formatTable } from "../../analysis/tables.js";

const SHOWN = 30;

/** Nothing for a task without checks. */
export function describeChecks(
  sides: Parameters<typeof checkTable>[0],
  format: "table" | "markdown" = "table",
): string[] {
  const table = checkTable(sides);
  if (!table) return [];
  const more =
    table.rows.length > SHOWN ? [`And ${table.rows.length - SHOWN} more checks, which failed no more often.`] : [];
  return [formatTable({ ...table, rows: table.rows.slice(0, SHOWN) }, format).trimEnd(), ...more];
}

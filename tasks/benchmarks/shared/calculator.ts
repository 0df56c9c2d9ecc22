import { messageOf } from "../../../core/errors.js";
import type { Tool } from "../../../core/tool.js";
import { calculate } from "./arithmetic.js";
import { definitionIn } from "./definitions.js";

export const calculator: Tool = {
  ...definitionIn("tasks/benchmarks/shared/tools.yaml", "calculator"),
  async call({ expression }) {
    try {
      return calculate(String(expression));
    } catch (error) {
      return `ERROR: ${messageOf(error)}.`;
    }
  },
};

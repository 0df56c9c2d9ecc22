import { stringify } from "yaml";
import type { TaskFile } from "../../tasks/custom/task-file.js";

/** In the order of the file. */
const REMARKS: Partial<Record<keyof TaskFile, string>> = {
  name: "",
  data: "",
  sheet: "",
  columns: "",
  encoding: "As detected. Central Europe has windows-1250, and Turkey windows-1254.",
  unpack: "The fields of these columns are columns too.",
  id: "",
  group: "Rows that share this are not independent. They stay in one split, and count once.",
  input: "What the model is shown of each row. Any column can go between double braces.",
  messages: "The column of chat turns. The model never sees a last assistant turn.",
  options: "These follow the input, lettered.",
  expected: "The column of right answers. The model never sees it.",
  expected_as: "",
  ratings: "Logged replies, and what people made of them. The model never sees these.",
  metric:
    "exact | contains | f1 | number | choice | set | json | regex | { judge: ... } | { command: ... } | { module: ... }",
  case_sensitive: "",
  splits: "A column of train, validation and test; a file of ID lists; or counts.",
  overlap: "An input or a group that is in two splits stays only in the later one.",
  contract: "No rule for the final answer is added to the prompt.",
  prompt: "The system prompt that the search starts from. Put yours here.",
};

/** A value as YAML on one line. */
export function inline(value: unknown): string {
  if (typeof value === "string" && /[\r\n]/.test(value)) return JSON.stringify(value);
  return stringify([value], { collectionStyle: "flow", lineWidth: 0, blockQuote: false }).trim().slice(2, -2);
}

export function taskText(task: TaskFile): string {
  const lines = Object.entries(REMARKS).flatMap(([key, remark]) => {
    const value = task[key as keyof TaskFile];
    const line =
      key === "prompt" || (key === "metric" && task.ratings)
        ? stringify({ [key]: value }, { lineWidth: 0 }).trimEnd()
        : `${key}: ${inline(value ?? "")}`;
    return value === undefined ? [] : [...(remark ? [`# ${remark}`] : []), line];
  });
  return `schema: promptgrid/task@1\n${lines.join("\n")}\n`;
}

import { expect, test } from "vitest";
import { nameOf } from "../../agents/external/traffic.js";

const after = (role: "tool" | "user", content: string) => nameOf({ messages: [{ role, content }] });

test.each(["\n", "\\n"])("a request is the same however a command's streams were merged, with %j", (end) => {
  const [one, other] = [`out${end}err${end}`, `err${end}out${end}`];
  expect(after("tool", one)).toBe(after("tool", other));
  expect(after("tool", one)).not.toBe(after("tool", `out${end}out${end}`));
  expect(after("user", one)).not.toBe(after("user", other));
});

// In code mode, Codex's model calls its tools from a script. The script is a model's code, so it is read and never run.

import { type AnyNode, parse } from "acorn";
import { full } from "acorn-walk";
import { isRecord } from "./json.js";
import { sortedBy } from "./lists.js";

/** The calls of `tools.NAME(…)`, in the order of the text. A command that is worked out may be any text that the script lists. */
export function callsInScript(script: string): { name: string; input: unknown }[] {
  const nodes: AnyNode[] = [];
  try {
    full(
      parse(script, { ecmaVersion: "latest", sourceType: "module", allowReturnOutsideFunction: true }),
      (node) => void nodes.push(node),
    );
  } catch {
    // It did not run either.
    return [];
  }
  const constant = (name: string): AnyNode | undefined =>
    nodes.flatMap(
      (node) =>
        (node.type === "VariableDeclarator" && node.id.type === "Identifier" && node.id.name === name && node.init) ||
        [],
    )[0];
  const read = (node: AnyNode | undefined, depth = 0): unknown => {
    if (!node || depth > 10) return undefined;
    const inner = (part: AnyNode | undefined): unknown => read(part, depth + 1);
    if (node.type === "Literal") return node.value;
    if (node.type === "Identifier") return inner(constant(node.name));
    if (node.type === "TaggedTemplateExpression") return inner(node.quasi);
    if (node.type === "BinaryExpression") return `${inner(node.left) ?? "$_"}${inner(node.right) ?? "$_"}`;
    if (node.type === "TemplateLiteral")
      return node.quasis
        .map(({ value, tail }, index) => `${value.cooked}${tail ? "" : (inner(node.expressions[index]) ?? "$_")}`)
        .join("");
    if (node.type !== "ObjectExpression") return undefined;
    const fields = node.properties.filter((field) => field.type === "Property");
    return Object.fromEntries(
      fields.map(({ key, value }) => [key.type === "Identifier" ? key.name : inner(key), inner(value)]),
    );
  };
  const listed = nodes
    .flatMap((node) => (node.type === "ArrayExpression" ? node.elements : []))
    .map((item) => read(item ?? undefined));
  const texts = listed
    .flatMap((item) => (isRecord(item) ? Object.values(item) : item))
    .filter((item) => typeof item === "string");
  return sortedBy(nodes, ({ start }) => -start).flatMap((node) => {
    if (node.type !== "CallExpression" || node.callee.type !== "MemberExpression") return [];
    const { object, property } = node.callee;
    if (object.type !== "Identifier" || object.name !== "tools") return [];
    const [name, input] = [
      property.type === "Identifier" ? property.name : String(read(property)),
      read(node.arguments[0]),
    ];
    const isKnown = name !== "exec_command" || (isRecord(input) && typeof input.cmd === "string");
    return isKnown ? [{ name, input }] : texts.map((cmd) => ({ name, input: { cmd } }));
  });
}

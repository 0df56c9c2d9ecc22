import { printable } from "../../core/text.js";
import type { Verdict } from "../statistics.js";
import { LABEL_MEANINGS, type Label, VERDICTS } from "../words.js";

export type Child = Node | string | false | null | undefined | Child[];

/** Makes an element from `tag.class.class`. Strings become text nodes: nothing on the page is parsed as markup. */
export function h(selector: string, ...children: Child[]): HTMLElement {
  const [tag = "div", ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  return add(element, children);
}

export function add(element: HTMLElement, child: Child): HTMLElement {
  if (Array.isArray(child)) for (const item of child) add(element, item);
  else if (child) element.append(typeof child === "string" ? printable(child) : child);
  return element;
}

export function set(element: HTMLElement, attributes: Record<string, string>): HTMLElement {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

/** A link to a route of this page. */
export function link(selector: string, route: string, ...children: Child[]): HTMLElement {
  return set(h(selector, ...children), { href: `#${route}` });
}

export function button(text: string, act: () => void): HTMLElement {
  const element = set(h("button", text), { type: "button" });
  element.addEventListener("click", act);
  return element;
}

/** A part that opens. Its content is made when it first does. */
export function fold(selector: string, summary: Child, content: () => Child, open = false): HTMLElement {
  const details = h(selector, h("summary", summary));
  if (open) return add(set(details, { open: "" }), content());
  details.addEventListener("toggle", () => add(details, content()), { once: true });
  return details;
}

export function section(title: Child, ...children: Child[]): HTMLElement {
  return h("section", h("h2", title), ...children);
}

/** On a phone each row becomes a card, whose values are named by `data-name`. */
function table(selector: string, columns: string[], rows: Child[][]): HTMLElement {
  const body = rows.map((row) =>
    h("tr", ...row.map((value, index) => set(h("td", value), { "data-name": columns[index] ?? "" }))),
  );
  return h(
    selector,
    h("thead", h("tr", ...columns.map((name) => set(h("th", name), { scope: "col" })))),
    h("tbody", body),
  );
}

/** A table that starts with its first rows. */
export function longTable<T>(
  selector: string,
  columns: string[],
  items: T[],
  row: (item: T) => Child[],
  first = 8,
): HTMLElement {
  const card = h("div.card.flush", table(selector, columns, items.slice(0, first).map(row)));
  if (items.length <= first) return card;
  const showAll = (): void => {
    card.replaceChildren(table(selector, columns, items.map(row)));
    const next = card.querySelectorAll<HTMLElement>("tbody tr")[first];
    if (next) set(next, { tabindex: "-1" }).focus();
  };
  return add(card, h("p.more", button(`Show all ${items.length}`, showAll)));
}

export function badge(label: Label): Child {
  return label !== "conformant" && set(h("span.badge", label), { title: LABEL_MEANINGS[label] });
}

export function banner(label: Label, more: Child = ""): Child {
  return label !== "conformant" && h("p.banner", badge(label), " ", LABEL_MEANINGS[label], more);
}

const GLYPHS: Record<Verdict, string> = { better: "▲", worse: "▼", cannot_tell: "●" };

export function pill(verdict: Verdict, text = VERDICTS[verdict]): HTMLElement {
  return h(`span.pill.${verdict}`, set(h("span.glyph", GLYPHS[verdict]), { "aria-hidden": "true" }), text);
}

/** Replaces a part of the page, and gives the keyboard's focus to what stands for the element that had it. */
export function keepingFocus(replace: () => void, isWanted = true): void {
  const nameOf = (element: Element): string =>
    `${element.tagName} ${element.getAttribute("href") ?? element.getAttribute("name") ?? element.textContent?.slice(0, 12)}`;
  const name = document.activeElement && nameOf(document.activeElement);
  const alike = (): HTMLElement[] =>
    [...document.querySelectorAll<HTMLElement>("a, button, select, summary")].filter((one) => nameOf(one) === name);
  const place = alike().indexOf(document.activeElement as HTMLElement);
  replace();
  if (isWanted) alike()[place]?.focus({ preventScroll: true });
}

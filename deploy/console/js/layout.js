// Cards, tables, and the states of whatever must be fetched.

import { h, put } from "./dom.js";
import { sentence } from "./errors.js";
import { bookmark } from "./focus.js";
import { NONE, number } from "./format.js";
import { withQuery } from "./router.js";

/** card("Title", body) or card(["Title", ...controls], body). */
export function card(heading, ...body) {
  const [title, ...controls] = [heading].flat();
  const header = h("header", {}, h("h2", {}, title), h("div", { class: "row" }, controls));
  return h("section", { class: "card" }, title && header, body);
}

/** Side by side, as far as the screen allows. */
export const columns = (...parts) => h("div", { class: "columns" }, parts);
export const row = (...parts) => h("div", { class: "row" }, parts);

/** [[label, value], ...] as large figures. */
export const figures = (pairs) => list("figures", pairs);
/** [[label, value], ...] as the details of one thing. */
export const facts = (pairs) => list("facts", pairs);

function list(kind, pairs) {
  const item = ([label, value]) => h("div", {}, h("dt", {}, label), h("dd", {}, value ?? NONE));
  return h("dl", { class: kind }, pairs.filter(Boolean).map(item));
}

/** What is missing, and what to do about it. */
export const empty = (title, ...advice) =>
  h("div", { class: "empty" }, h("strong", {}, title), h("p", {}, advice));

export const notice = (tone, ...text) =>
  h("div", { class: `notice ${tone}`, role: tone === "bad" && "alert" }, text);

/** Each column is [heading, item => cell, class?], or false. The class "num" aligns right. */
export function table(label, given, items, ifEmpty) {
  if (!items.length) return ifEmpty;
  const shown = given.filter(Boolean);
  const unseen = () => h("span", { class: "unseen" }, "Actions");
  const head = shown.map(([heading, , kind]) => h("th", { scope: "col", class: kind }, heading || unseen()));
  // On a phone each row is a card, in which the style sheet shows a cell's label beside it.
  const labels = shown.map(([heading], at) => (heading ? head[at].textContent : ""));
  const cells = (item) =>
    shown.map(([, cell, kind], at) => h("td", { class: kind, "data-label": labels[at] }, cell(item) ?? NONE));
  const body = h("tbody", {}, items.map((item) => h("tr", {}, cells(item))));
  const scrolls = { class: "scrolls", tabindex: 0, role: "group", "aria-label": label };
  return h("div", scrolls, h("table", {}, h("thead", {}, h("tr", {}, head)), body));
}

/** Links that change `name` in the address. */
export function pager({ page, pages, total, atLeast = false }, name = "page") {
  const link = (to, text) => h("a", { class: "button", href: withQuery({ [name]: to }) }, text);
  if (pages <= 1 && page === 1) return null;
  return h(
    "div",
    { class: "row pager" },
    atLeast ? `Page ${number(page)}` : `Page ${number(page)} of ${number(pages)}, ${number(total)} in all`,
    page > 1 && link(atLeast ? page - 1 : Math.max(1, Math.min(page - 1, pages)), "Previous"),
    (atLeast || page < pages) && link(page + 1, "Next"),
  );
}

/** A switch between [[value, label], ...] that is kept in the address. */
export function choices(label, name, options, chosen) {
  const link = ([value, text]) =>
    h("a", { href: withQuery({ [name]: value }), "aria-current": value === chosen && "true" }, text);
  return h("div", { class: "choices", role: "group", "aria-label": label }, options.map(link));
}

/**
 * Shows that it is loading, then what `draw` gives, or its error. `.reload()` draws it again.
 * `onShown` is called once the first of them is on the page.
 */
export function load(draw, onShown) {
  const box = h("div", { class: "stack loaded", tabindex: -1 }, h("p", { class: "loading" }, "Loading…"));
  let latest = 0;
  const lasting = (error) => [400, 403, 404].includes(error.status);
  const retry = () => h("button", { onclick: box.reload }, "Try again");
  const failure = (error) => notice("bad", sentence(error), " ", !lasting(error) && retry());
  box.reload = async () => {
    const turn = ++latest;
    const drawn = await Promise.resolve(box).then(draw).catch((error) => {
      if (!("status" in error)) reportError(error);
      return failure(error);
    });
    if (turn !== latest) return;
    const refocus = bookmark();
    put(box, drawn);
    refocus();
  };
  box.reload().then(onShown);
  return box;
}

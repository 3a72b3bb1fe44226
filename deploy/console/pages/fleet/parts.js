// What fleet's pages have in common.

import { api } from "../../js/api.js";
import { h } from "../../js/dom.js";
import { code, number } from "../../js/format.js";
import { action, field, select } from "../../js/forms.js";
import { empty, row } from "../../js/layout.js";
import { address } from "../../js/router.js";
import { session } from "../../js/session.js";

export const link = (path, text, query, label) =>
  h("a", { href: address(path, query), "aria-label": label }, text);

/** Text that an agent or an attacker wrote, which must not reorder its neighbours. */
export const foreign = (text) => h("bdi", {}, text);

export const host = ({ agentId, hostname }) =>
  h("a", { href: address(`/agents/${agentId}`), class: "hostname", title: hostname }, hostname);

export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

/** The value as text, and beside it the way to intel's page for it. */
export const indicator = (value) =>
  h(
    "span",
    { class: "indicator" },
    code(value),
    api.intel && link("/lookup", "Details", { value }, `Details of ${value}`),
  );

/** An object's entries, such as an event's details or a rule's settings. */
export function pairs(object) {
  const text = (value) => (typeof value === "string" ? value : JSON.stringify(value));
  const pair = ([key, value]) =>
    h("div", {}, h("dt", {}, foreign(key)), h("dd", {}, code(text(value))));
  const entries = Object.entries(object ?? {});
  return entries.length ? h("dl", { class: "pairs" }, entries.map(pair)) : null;
}

const chip = (tag) => h("bdi", { class: "tag plain" }, tag);
export const tags = (names) => (names.length ? row(names.map(chip)) : null);
export const splitTags = (text = "") => text.split(",").map((tag) => tag.trim()).filter(Boolean);

/** An operator's lists span organisations. */
export const orgColumn = () =>
  session.may("operator") && ["Organisation", (each) => each.org_id ?? "Global", "whole"];
export const orgFact = (thing) =>
  session.may("operator") && ["Organisation", thing.org_id ?? "Global"];
export const orgField = (query, placeholder) =>
  session.may("operator") && field("Organisation", "org_id", { value: query.org_id, placeholder });

export const anyOf = (label, name, values, query) =>
  select(label, name, [["", "Any"], ...values], query[name]);

/** The parts of the address that the API is to see. */
export const pick = (query, ...names) =>
  Object.fromEntries([...names, "org_id", "page"].map((name) => [name, query[name]]));

/** An empty list is either filtered away or truly empty, and the advice differs. */
export function nothing(asked, path, title, ...advice) {
  if (!Object.values(asked).some(Boolean)) return empty(title, advice);
  return empty("Nothing matches.", "Change the filters, or ", link(path, "clear them"), ".");
}

/** Filters or a way back on the left, and the state and actions on the right. */
export const toolbar = (left, ...right) =>
  h("div", { class: "toolbar" }, left || h("span"), row(right));

/** A row's button, with a name that tells it from those of the other rows. */
export function rowAction(text, subject, act, kind) {
  const button = action(text, act, kind);
  button.ariaLabel = `${text} ${subject}`;
  return button;
}

export const progress = (label, value, max) =>
  h("progress", { class: "share", "aria-label": label, value, max: max || 1 });

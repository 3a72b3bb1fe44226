// What is said about an indicator: by imports, by its reporters and by the reader's colleagues.

import { api } from "../../js/api.js";
import { h } from "../../js/dom.js";
import { code, muted, time, words } from "../../js/format.js";
import { action, ask, done, field, textarea } from "../../js/forms.js";
import { card, facts, row, table } from "../../js/layout.js";
import { link, redraw } from "../../js/router.js";
import { session } from "../../js/session.js";
import { marking, markingSelect, originLink } from "./parts.js";

const text = (value) => h("bdi", {}, value);
const search = (filter) => (value) => link("/indicators", text(value), { [filter]: value });
const commas = (items) => items.map((item, index) => [index > 0 && ", ", item]);

function imported(said, value) {
  const fact = (label, items, draw) => items?.length > 0 && [label, commas(items.map(draw))];
  return h(
    "div",
    { class: "stack said" },
    row(
      h("h3", {}, text(said.source)),
      marking(said),
      said.origin && originLink(said.origin),
      said.value !== value && muted("about ", code(said.value)),
    ),
    facts([
      fact("Malware", said.malware, search("malware")),
      fact("Actors", said.actors, search("q")),
      fact("Reports", said.reports, search("q")),
      fact("Tags", said.tags, search("tag")),
    ]),
    said.comments?.map((comment) => h("p", { class: "written" }, text(comment))),
    said.references?.map((reference) => h("p", {}, muted("Reference "), code(reference))),
  );
}

export const importedContext = ({ value, context, contextTruncated }) =>
  context?.length > 0 &&
  card(
    "What its sources say",
    context.map((said) => imported(said, value)),
    contextTruncated && muted("There is more than is shown here."),
  );

function annotate({ value, tlp }) {
  const fields = [
    field("Tags, with commas between", "tags"),
    textarea("Note", "note", { rows: 4, spellcheck: "true" }),
    markingSelect(tlp),
  ];
  ask("Add tags or a note", fields, "Save", async ({ tags: typed = "", ...rest }) => {
    const tags = typed.split(",").map((tag) => tag.trim()).filter(Boolean);
    if (!tags.length && !rest.note?.trim()) throw new Error("Give a tag or a note.");
    await api.intel.post("/api/annotations", { value, tags, ...rest });
    done("Saved.");
    redraw();
  });
}

function remove({ id, kind, text: said }) {
  ask(`Remove this ${kind}?`, h("p", { class: "written" }, text(said)), `Remove ${kind}`, async () => {
    await api.intel.delete(`/api/annotations/${id}`);
    done(`The ${kind} is removed.`);
    redraw();
  });
}

export function annotations(ioc) {
  const may = session.may("analyst");
  const said = (each) =>
    each.kind === "tag" ? search("tag")(each.text) : h("span", { class: "written" }, text(each.text));
  const headings = [
    ["Kind", (each) => each.kind],
    ["Text", (each) => [said(each), " ", marking(each), each.value !== ioc.value && muted(" on ", code(each.value))]],
    ["By", (each) => text(each.createdBy)],
    ["Added", (each) => time(each.createdAt)],
    may && ["Actions", (each) => action("Remove", () => remove(each), "danger"), "num"],
  ];
  const none = muted("None yet. No other organisation sees what yours adds.");
  return card(
    ["Tags and notes", may && ioc.id && action("Add tags or a note", () => annotate(ioc))],
    table("Tags and notes", headings, ioc.annotations ?? [], none),
    ioc.contextTruncated && muted("There may be more than is shown here."),
  );
}

const LABELS = new Map([["mitreIds", "ATT&CK techniques"], ["asn", "Network (ASN)"]]);

function label(name) {
  const spaced = words(name).replace(/(?<=[a-z])[A-Z](?=[a-z])/g, (letter) => ` ${letter.toLowerCase()}`);
  return LABELS.get(name) ?? spaced.charAt(0).toUpperCase() + spaced.slice(1);
}

function plain(value) {
  if (Array.isArray(value)) return value.map(plain).join(", ");
  if (typeof value !== "object" || !value) return String(value ?? "none");
  return Object.entries(value).map(([name, inner]) => `${label(name)}: ${plain(inner)}`).join("; ");
}

export function metadata(ioc) {
  const pairs = Object.entries(ioc.metadata ?? {});
  const fact = ([name, value]) => [text(label(name)), text(plain(value))];
  return pairs.length > 0 && card("Reported details", facts(pairs.map(fact)));
}

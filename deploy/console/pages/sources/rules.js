// The detection rules that agents receive.

import { api } from "../../js/api.js";
import { h } from "../../js/dom.js";
import { code, time } from "../../js/format.js";
import { action, field, filters, select } from "../../js/forms.js";
import { card, empty, pager, table } from "../../js/layout.js";
import { session } from "../../js/session.js";
import { count, link } from "../intel/parts.js";
import { all } from "./parts.js";
import { FAMILIES, rulePath } from "./rule.js";
import { askToUpload } from "./rule-files.js";

const HEADINGS = [
  ["Name", (rule) => link(rule.name, rulePath(rule))],
  ["Family", (rule) => FAMILIES[rule.family]],
  ["File name", (rule) => code(rule.id)],
  ["Changed", (rule) => time(rule.updatedAt)],
];

async function find({ family, q, page }) {
  if (!q) return api.intel.page("/api/rules", { family, page });
  const matches = ({ id, name }) => `${id}\n${name}`.toLowerCase().includes(q.toLowerCase());
  const data = (await all("/api/rules", { family })).filter(matches);
  return { data, pagination: { page: 1, pages: 1, total: data.length } };
}

export async function rules({ query }) {
  const { data, pagination } = await find(query);
  const mayEdit = session.may("operator");
  const advice = mayEdit ? "Upload Sigma, YARA or ATR files, or write a rule." : "An operator can add some.";
  const none =
    query.q || query.family ? empty("No rule matches", "Try a shorter text, or any family.") : empty("No rules", advice);
  const add = [h("a", { class: "button", href: "#/rules/new" }, "New rule"), action("Upload files", askToUpload, "primary")];
  return card(
    [count(pagination.total, "rule"), mayEdit && add],
    filters(
      field("Name contains", "q", { value: query.q }),
      select("Family", "family", [["", "any"], ...Object.entries(FAMILIES)], query.family),
    ),
    table("Rules", HEADINGS, data, none),
    pager(pagination),
  );
}

// The detection rules that agents receive.

import { api } from "../../js/api.js";
import { h } from "../../js/dom.js";
import { code, count, time } from "../../js/format.js";
import { action, field, filters, select } from "../../js/forms.js";
import { card, empty, pager, table } from "../../js/layout.js";
import { link } from "../../js/router.js";
import { session } from "../../js/session.js";
import { FAMILIES, rulePath } from "./rule.js";
import { askToUpload } from "./rule-files.js";

const HEADINGS = [
  ["Name", (rule) => link(rulePath(rule), rule.name)],
  ["Family", (rule) => FAMILIES[rule.family]],
  ["File name", (rule) => code(rule.id)],
  ["Changed", (rule) => time(rule.updatedAt)],
];

export async function rules({ query }) {
  const { family, q, page } = query;
  const { data, pagination } = await api.intel.page("/api/rules", { family, q, page });
  const mayEdit = session.may("operator");
  const advice = mayEdit ? "Upload Sigma, YARA or ATR files, or write a rule." : "An operator can add some.";
  const none =
    q || family ? empty("No rule matches", "Try a shorter text, or any family.") : empty("No rules", advice);
  const add = [h("a", { class: "button", href: "#/rules/new" }, "New rule"), action("Upload files", askToUpload, "primary")];
  return card(
    [count(pagination.total, "rule"), mayEdit && add],
    filters(
      field("Name contains", "q", { value: q }),
      select("Family", "family", [["", "any"], ...Object.entries(FAMILIES)], family),
    ),
    table("Rules", HEADINGS, data, none),
    pager(pagination),
  );
}

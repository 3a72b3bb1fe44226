import { api } from "../../js/api.js";
import { field, filters, select } from "../../js/forms.js";
import { card, empty, load, pager, table } from "../../js/layout.js";
import { CATEGORIES, firstStep, INDICATOR_COLUMNS, link, TYPES } from "./parts.js";
import { paste } from "./paste.js";

const ANY = ["", "any"];
const STATUSES = ["active", "expired", ["whitelisted", "protected"]];

/** One page of the indicators that fit `query`. */
export const indicatorList = (query, ifEmpty) =>
  load(async () => {
    const { data, pagination } = await api.intel.page("/api/iocs", { ...query, limit: 25 });
    return [table("Indicators", INDICATOR_COLUMNS, data, ifEmpty), pager(pagination)];
  });

export function indicators({ query }) {
  const { type, status, category, source, maxReputation, page } = query;
  const wanted = { type, status, category, source, maxReputation, page };
  const none = Object.values(wanted).some(Boolean)
    ? empty("Nothing fits these filters", link("Show all indicators", "/indicators"))
    : empty("No indicators yet", firstStep());
  const score = { type: "number", min: 0, max: 100, placeholder: "0 is worst" };
  const controls = filters(
    select("Type", "type", [ANY, ...TYPES], type),
    select("Status", "status", [ANY, ...STATUSES], status),
    select("Category", "category", [ANY, ...CATEGORIES], category),
    field("Source", "source", { value: source }),
    field("Reputation at most", "maxReputation", { ...score, value: maxReputation }),
  );
  return [paste(), card("Newest first", controls, indicatorList(wanted, none))];
}

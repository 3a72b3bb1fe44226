import { api } from "../../js/api.js";
import { h } from "../../js/dom.js";
import { count, muted } from "../../js/format.js";
import { action, field, filters, select } from "../../js/forms.js";
import { card, empty, load, pager, row, table } from "../../js/layout.js";
import { link, withQuery } from "../../js/router.js";
import { session } from "../../js/session.js";
import { askToExport } from "./export.js";
import { askForValue, CATEGORIES, firstStep, INDICATOR_COLUMNS, TYPES } from "./parts.js";
import { paste } from "./paste.js";
import { askToReport } from "./reports.js";

const DAY = { type: "date" };
const SCORE = { type: "number", min: 0, max: 100, placeholder: "0 is worst" };

// Each is [intel's name, label, a list of options or an input's attributes].
const COMMON = [
  ["q", "Text or range", { placeholder: "emotet" }],
  ["type", "Type", TYPES],
  ["listed", "Listed", [["true", "yes"], ["false", "no"]]],
  ["category", "Category", CATEGORIES],
  ["tag", "Tag"],
];
const FOLDED = [
  ["within", "In a range or domain"],
  ["malware", "Malware family"],
  ["campaign", "Campaign"],
  ["source", "Source"],
  ["import", "Import"],
  ["country", "Country", { placeholder: "NL" }],
  ["asn", "Network (ASN)", { placeholder: "AS64496" }],
  ["status", "Status", ["active", "expired", ["whitelisted", "protected"]]],
  ["minReputation", "Reputation at least", SCORE],
  ["maxReputation", "Reputation at most", SCORE],
  ["firstSeenAfter", "First seen since", DAY],
  ["firstSeenBefore", "First seen before", DAY],
  ["lastSeenAfter", "Last seen since", DAY],
  ["lastSeenBefore", "Last seen before", DAY],
  ["since", "Updated since", DAY],
];

/** The page of `filter`'s matches that `query` asks for, with an export of all as `fileName`. */
export const indicatorList = (filter, { page, exact }, fileName, ifEmpty) =>
  load(async () => {
    const { data, pagination } = await api.intel.page("/api/iocs", { ...filter, page, exact, limit: 25 });
    if (!pagination.total) return ifEmpty;
    const { total, atLeast } = pagination;
    const howMany = `${atLeast ? "at least " : ""}${count(total, "indicator")}`;
    const counted = h("a", { href: withQuery({ exact: true }) }, "Count and sort them all");
    return [
      h(
        "div",
        { class: "row matches" },
        h("p", {}, muted(`Found ${howMany}`, atLeast ? ". " : ", newest first."), atLeast && counted),
        action("Export", () => askToExport(filter, howMany, fileName)),
      ),
      table("Indicators", INDICATOR_COLUMNS, data),
      pager(pagination),
    ];
  });

export function indicators({ query }) {
  const given = (some) => some.filter(([name]) => query[name]);
  const control = ([name, label, kind]) =>
    Array.isArray(kind)
      ? select(label, name, [["", "any"], ...kind], query[name])
      : field(label, name, { ...kind, value: query[name] });
  const used = given([...COMMON, ...FOLDED]);
  const filter = Object.fromEntries(used.map(([name]) => [name, query[name]]));
  const none = used.length
    ? empty("Nothing fits these filters", link("/indicators", "Show all indicators"))
    : empty("No indicators yet", firstStep());
  const folded = h(
    "details",
    { class: "more-filters", open: given(FOLDED).length > 0 },
    h("summary", {}, "More filters"),
    row(FOLDED.map(control)),
  );
  const report = action("Report a value", () => askForValue("Report a value", askToReport));
  return [
    paste(),
    card(
      ["Search", used.length > 0 && link("/indicators", "Clear filters"), session.may("analyst") && report],
      filters(COMMON.map(control), folded),
      indicatorList(filter, query, "indicators", none),
    ),
  ];
}

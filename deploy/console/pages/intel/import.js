// Nothing is stored until a dry run of the same file and options has been shown.

import { api } from "../../js/api.js";
import { h, put } from "../../js/dom.js";
import { code, muted, number } from "../../js/format.js";
import { field, form, select } from "../../js/forms.js";
import { card, empty, facts, load, notice, table } from "../../js/layout.js";
import { CATEGORIES, count, link, tally } from "./parts.js";

const FORMATS = ["list", "hosts", "adblock", "rpz", "csv", "json", "jsonl", "stix", "misp", "text"];
const SEVERITIES = ["low", "medium", "high", "critical"];
const AS_GIVEN = ["", "as given"];
const PROBLEMS = [["Line", (each) => each.line], ["Problem", (each) => each.cause]];

async function send(body, query) {
  const headers = { "Content-Type": "application/octet-stream" };
  const response = await api.intel.send("POST", "/api/import", { body, query, headers });
  return (await response.json()).data;
}

const report = (result) => [
  facts([
    ["Read as", result.format],
    ["Indicators", tally(result.byType) ?? 0],
    ["New", number(result.new)],
    ["Already known", number(result.updated)],
    ["Protected, never listed", number(result.protected)],
    ["Skipped", number(result.skipped)],
  ]),
  result.warnings?.map((warning) => notice("warn", warning)),
  table("Problems", PROBLEMS, result.problems),
];

async function preview(file, options, box) {
  const result = await send(file, { ...options, dryRun: true });
  async function store() {
    const stored = await send(file, options);
    const see = link("See them", "/indicators", { source: options.source || "import" });
    const total = count(stored.new + stored.updated, "indicator");
    const said = notice("good", `Imported ${total}. `, see);
    put(box, card(["Result", code(file.name)], said, report(stored)));
  }
  return card(
    ["Preview", code(file.name)],
    report(result),
    result.new + result.updated
      ? form([], "Import", store)
      : empty("Nothing to import", "Choose another format, or text to pick values out of prose."),
  );
}

export function importFile() {
  const outcome = h("div", { "aria-live": "polite" });
  const chooser = field("File", "file", { type: "file", onchange: refresh });
  const input = chooser.control;
  const options = h(
    "form",
    { class: "row filters", onchange: refresh, onsubmit: (event) => event.preventDefault() },
    field("Source", "source", { placeholder: "import" }),
    select("Format", "format", [["", "detect"], ...FORMATS]),
    select("Category", "category", [AS_GIVEN, ...CATEGORIES]),
    select("Severity", "severity", [AS_GIVEN, ...SEVERITIES]),
    field("Campaign", "campaign", { placeholder: "none" }),
  );
  function refresh() {
    const [file] = input.files;
    const chosen = Object.fromEntries(new FormData(options));
    put(outcome, file && load((box) => preview(file, chosen, box)));
  }
  const hover = (over) => (event) => {
    event.preventDefault();
    zone.classList.toggle("over", over);
  };
  function ondrop(event) {
    hover(false)(event);
    if (!event.dataTransfer.files.length) return;
    input.files = event.dataTransfer.files;
    refresh();
  }
  const zone = h(
    "div",
    { class: "drop", ondragover: hover(true), ondragleave: hover(false), ondrop },
    h("strong", {}, "Drop a file here, or choose one"),
    muted("A list, hosts, adblock, RPZ, CSV, JSON, STIX, MISP or text. A preview comes first."),
    chooser,
  );
  return [card(null, zone, options), outcome];
}

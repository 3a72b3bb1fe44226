// Nothing is stored until a dry run of the same file and options has been shown.

import { api } from "../../js/api.js";
import { h, put } from "../../js/dom.js";
import { code, muted, number } from "../../js/format.js";
import { action, ask, field, form, select } from "../../js/forms.js";
import { card, empty, facts, load, notice, table } from "../../js/layout.js";
import { CATEGORIES, count, link, tally } from "../intel/parts.js";

const FORMATS = ["list", "hosts", "adblock", "rpz", "csv", "json", "jsonl", "stix", "misp", "text"];
const SEVERITIES = ["low", "medium", "high", "critical"];
const AS_GIVEN = ["", "as given"];
const MARKINGS = ["clear", "green", "amber", "amber+strict", "red"];
const DATING = [["", "the file's dates"], ["false", "now"]];
const DATE_ORDERS = [["", "detect"], "day-first", "month-first"];
const PROBLEMS = [["Line", (each) => each.line], ["Problem", (each) => each.cause]];

/** A browser hides the path, so a checksum (FNV-1a) keeps two files of one name apart. */
async function importName(file) {
  const reader = file.stream().getReader();
  let sum = 0x811c9dc5;
  for (let chunk; (chunk = (await reader.read()).value); ) {
    for (let at = 0; at < chunk.length; at++) sum = Math.imul(sum ^ chunk[at], 0x01000193);
  }
  const shown = [...file.name.replace(/\p{Cc}/gu, "?")].slice(-200).join("");
  return `${shown} (${file.size} bytes, ${(sum >>> 0).toString(16)})`;
}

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
    ["Too old to list", number(result.tooOld)],
    ["Noted as context", number(result.noted)],
    ["Withdrawn", number(result.withdrawn)],
    ["Skipped", number(result.skipped)],
  ]),
  result.warnings?.map((warning) => notice("warn", warning)),
  table("Problems", PROBLEMS, result.problems),
];

async function askToUndo(id, box) {
  const path = `/api/imports/${id}`;
  const { name, wouldDelist } = await api.intel.get(path);
  const effect = `, and takes ${count(wouldDelist, "indicator")} off the lists.`;
  const warning = h("p", {}, "This takes back every import of ", code(name), effect);
  ask("Undo the import?", warning, "Undo import", async () => {
    const { delisted } = await api.intel.delete(path);
    put(box, notice("good", `The import is undone, and ${count(delisted, "indicator")} left the lists.`));
  });
}

async function preview(file, chosen, box) {
  const options = { ...chosen, name: await importName(file) };
  const result = await send(file, { ...options, dryRun: true });
  async function store() {
    const stored = await send(file, options);
    const see = link("See them", "/indicators", { source: options.source || "import" });
    const total = count(stored.new + stored.updated, "indicator");
    const said = notice("good", `Imported ${total}. `, see);
    const undo = action("Undo", () => askToUndo(stored.id, box), "danger");
    put(box, card(["Result", code(file.name), undo], said, report(stored)));
  }
  return card(
    ["Preview", code(file.name)],
    report(result),
    result.received + result.noted + result.withdrawn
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
    select("TLP", "tlp", [AS_GIVEN, ...MARKINGS]),
    select("Count from", "historic", DATING),
    select("Dates", "dates", DATE_ORDERS),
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

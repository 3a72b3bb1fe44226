// Nothing is stored until a dry run of the file or text has been shown. A dry run redraws only
// what lies below the controls, so that none is replaced or moved in the middle of a click.

import { api } from "../../js/api.js";
import { h, put } from "../../js/dom.js";
import { sentence } from "../../js/errors.js";
import { badge, code, count, muted, number } from "../../js/format.js";
import { action, field, form, textarea } from "../../js/forms.js";
import { card, columns, empty, facts, notice, table } from "../../js/layout.js";
import { link } from "../../js/router.js";
import { tally } from "../intel/parts.js";
import { askToUndo } from "./imports.js";
import { FORMATS, markingOption, readingOptions } from "./parts.js";

const TYPING_PAUSE_MS = 400;
/** The options that decide which entries a file yields. The others only label them. */
const DECISIVE = ["format", "historic", "dates"];
const PROBLEMS = [["Line", (each) => each.line], ["Why it is skipped", (each) => each.cause]];
const ENTRIES = [
  ["Value", (each) => code(each.value)],
  ["Type", (each) => each.type],
  ["By this import alone", (each) => badge(each.listed ? "listed" : "not listed")],
];

/** A browser hides the path, so a checksum (FNV-1a) keeps two files of one name apart. */
async function importName(file) {
  const reader = file.stream().getReader();
  let sum = 0x811c9dc5;
  for (let part = await reader.read(); !part.done; part = await reader.read()) {
    for (let at = 0; at < part.value.length; at++) sum = Math.imul(sum ^ part.value[at], 0x01000193);
  }
  const shown = [...file.name.replace(/\p{Cc}/gu, "?")].slice(-200).join("");
  return `${shown} (${file.size} bytes, ${(sum >>> 0).toString(16)})`;
}

async function send(body, options, signal) {
  const headers = { "Content-Type": "application/octet-stream" };
  const query = { ...options, name: await importName(body) };
  const response = await api.intel.send("POST", "/api/import", { body, query, headers, signal });
  return (await response.json()).data;
}

const report = (result) => [
  facts([
    ["Read as", FORMATS[result.format] ?? result.format],
    result.fields.length && ["Read from", result.fields.join(", ")],
    ["Indicators", tally(result.byType) ?? 0],
    ["New", number(result.new)],
    ["Already known", number(result.updated)],
    ["Skipped", number(result.skipped)],
    result.protected && ["Protected, never listed", number(result.protected)],
    result.tooOld && ["Too old to list", number(result.tooOld)],
    result.noted && ["Noted as context", number(result.noted)],
    result.withdrawn && ["Withdrawn by the publisher", number(result.withdrawn)],
  ]),
  result.warnings.map((warning) => notice("warn", warning)),
];

function excerpt(title, headings, items, total) {
  if (!items.length) return null;
  const part = items.length < total && muted(`The first ${items.length} of ${number(total)}`);
  return card([title, part], h("div", { class: "excerpt" }, table(title, headings, items)));
}

const skipped = (result) => excerpt("Skipped", PROBLEMS, result.problems, result.skipped);
const holdsAnything = (result) => result.received + result.noted + result.withdrawn > 0;

const preview = (file, result) => [
  card(
    ["Preview", code(file.name)],
    report(result),
    !holdsAnything(result) &&
      empty("Nothing to import", "Choose another format, or Prose to pick values out of text."),
  ),
  columns(excerpt("Entries", ENTRIES, result.sample, result.received + result.noted), skipped(result)),
];

function outcome(file, stored) {
  const box = h("div", { class: "stack" });
  const see = link("/indicators", "See them", { import: stored.id });
  const said = notice("good", `Imported ${count(stored.new + stored.updated, "indicator")}. `, see);
  const undo = action("Undo", () => askToUndo(stored.id, (text) => put(box, notice("good", text))), "danger");
  return put(box, card(["Result", code(file.name), undo], said, report(stored)), skipped(stored));
}

function dropZone(chooser, dropped) {
  const hover = (over) => (event) => {
    event.preventDefault();
    zone.classList.toggle("over", over);
  };
  function ondrop(event) {
    hover(false)(event);
    if (!event.dataTransfer.files.length) return;
    chooser.control.files = event.dataTransfer.files;
    dropped();
  }
  const zone = h(
    "div",
    { class: "drop", ondragover: hover(true), ondragleave: hover(false), ondrop },
    h("strong", {}, "Drop a file here, or choose one"),
    muted("A list, spreadsheet, JSON, STIX, MISP or report, also as PDF, HTML or ZIP."),
    chooser,
  );
  return zone;
}

export function importFile({ signal }) {
  let file = null;
  let dryRun = new AbortController();
  const shown = h("div", { class: "stack" });
  const status = h("span", { class: "muted", role: "status" }, "A preview comes first.");
  const chooser = field("File", "file", { type: "file", onchange: chose });
  const paste = textarea("Or paste text", "text", { rows: 7, oninput: pasted });
  const options = h(
    "form",
    { class: "options", oninput: optionChanged, onsubmit: (event) => event.preventDefault() },
    field("Source", "source", { placeholder: "import" }),
    markingOption(),
    readingOptions(),
  );
  const importer = form([], "Import", store, status);
  const button = importer.querySelector("button");
  importer.classList.add("importer");
  button.disabled = true;
  const chosen = () => Object.fromEntries(new FormData(options));
  signal.addEventListener("abort", () => dryRun.abort());

  function chose() {
    paste.control.value = "";
    take(chooser.control.files[0]);
  }

  function pasted() {
    const text = paste.control.value;
    chooser.control.value = "";
    take(text.trim() ? new File([text], "Pasted text") : null);
  }

  function take(given) {
    file = given;
    button.disabled = true;
    put(shown);
    refresh();
  }

  function optionChanged({ target }) {
    if (DECISIVE.includes(target.name)) button.disabled = true;
    refresh();
  }

  async function refresh() {
    dryRun.abort();
    dryRun = new AbortController();
    const outdated = dryRun.signal;
    put(status, file ? "Reading…" : "A preview comes first.");
    await new Promise((resolve) => setTimeout(resolve, TYPING_PAUSE_MS));
    if (!file || outdated.aborted) return;
    const result = await send(file, { ...chosen(), dryRun: true }, outdated).catch((error) => error);
    if (outdated.aborted) return;
    const failed = "message" in result;
    button.disabled = failed || !holdsAnything(result);
    put(status, button.disabled ? "Nothing can be imported." : "The preview is below.");
    put(shown, failed ? notice("bad", sentence(result, options)) : preview(file, result));
  }

  async function store() {
    dryRun.abort();
    put(status, "Importing…");
    inputs.inert = true;
    try {
      put(shown, outcome(file, await send(file, chosen())));
    } finally {
      inputs.inert = false;
      put(status);
    }
  }

  const inputs = h("div", { class: "stack" }, columns(dropZone(chooser, chose), paste), options);
  return [card(null, inputs, importer), shown];
}

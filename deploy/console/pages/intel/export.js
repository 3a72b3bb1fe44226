import { api } from "../../js/api.js";
import { h } from "../../js/dom.js";
import { muted } from "../../js/format.js";
import { ask, download, select } from "../../js/forms.js";

const FORMATS = {
  csv: ["CSV, for a spreadsheet", "csv"],
  stix: ["STIX 2.1 bundle", "stix.json"],
  misp: ["MISP event", "misp.json"],
  jsonl: ["JSON lines", "jsonl"],
};

/** Saves every match of `filter`, of which there are `howMany`, as a file called `name`. */
export function askToExport(filter, howMany, name) {
  const fields = [
    h("p", {}, `The file will hold every match: ${howMany}.`),
    select("Format", "format", Object.entries(FORMATS).map(([id, [text]]) => [id, text])),
    muted("Marked entries that you may see are in it, with their markings. Tags and notes are not."),
  ];
  ask("Export", fields, "Download", async ({ format }) => {
    const response = await api.intel.send("GET", "/api/iocs/export", { query: { ...filter, format } });
    const file = await response.blob().catch(() => {
      throw new Error("The export was cut short, so nothing was saved. Try again.");
    });
    download(`${name}.${FORMATS[format][1]}`, file);
  });
}

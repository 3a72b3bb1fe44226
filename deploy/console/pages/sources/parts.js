// What the pages about sources have in common.

import { field, select } from "../../js/forms.js";
import { CATEGORIES } from "../intel/parts.js";

export const FORMATS = {
  list: "Plain list",
  hosts: "Hosts file",
  adblock: "Adblock",
  rpz: "RPZ",
  csv: "CSV",
  json: "JSON",
  jsonl: "JSON lines",
  stix: "STIX",
  misp: "MISP",
  text: "Prose",
};
const SEVERITIES = ["low", "medium", "high", "critical"];
const MARKINGS = ["clear", "green", "amber", "amber+strict", "red"];
const DATING = [["", "its own dates"], ["false", "now"]];
const AS_GIVEN = ["", "as given"];
const DETECT = ["", "detect"];
const SHARE = { type: "number", min: 0, max: 1, step: "any", placeholder: "as given" };

/** How to read an import or a subscription. */
export const readingOptions = (chosen = {}) => [
  select("Format", "format", [DETECT, ...Object.entries(FORMATS)], chosen.format),
  select("Category", "category", [AS_GIVEN, ...CATEGORIES], chosen.category),
  select("Severity", "severity", [AS_GIVEN, ...SEVERITIES], chosen.severity),
  field("Confidence, 0 to 1", "confidence", { ...SHARE, value: chosen.confidence }),
  field("Campaign", "campaign", { placeholder: "none", value: chosen.campaign }),
  select("Count from", "historic", DATING, String(chosen.historic)),
  select("Dates", "dates", [DETECT, "day-first", "month-first"], chosen.dates),
];

export const markingOption = () => select("TLP", "tlp", [AS_GIVEN, ...MARKINGS]);

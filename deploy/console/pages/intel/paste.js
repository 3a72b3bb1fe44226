// Looks up whatever indicators a piece of text holds. Intel does the reading.

import { api } from "../../js/api.js";
import { h, put } from "../../js/dom.js";
import { count, muted, number } from "../../js/format.js";
import { form, textarea } from "../../js/forms.js";
import { card, notice, table } from "../../js/layout.js";
import { go } from "../../js/router.js";
import { INDICATOR_COLUMNS } from "./parts.js";

const MOST = 1000;
const NOTHING =
  "No indicator was found in that. Of a log's lines, only the values that intel knows are shown.";

export function paste() {
  const results = h("div", { class: "stack", "aria-live": "polite" });
  async function submit({ text = "" }) {
    put(results);
    const found = await api.intel.post("/api/iocs/extract", { text });
    if (!found.length) throw new Error(NOTHING);
    const alone = found.length === 1 && !/\s/.test(text.trim());
    if (alone) return go("/lookup", { value: found[0].value });
    const listed = found.filter((ioc) => ioc.listed).length;
    put(
      results,
      muted(`${count(found.length, "indicator")}, ${number(listed)} listed.`),
      found.length === MOST && notice("warn", `Reading stops at ${number(MOST)} indicators.`),
      table("Results", INDICATOR_COLUMNS, found.sort((a, b) => a.reputation - b.reputation)),
    );
  }
  function onkeydown({ key, ctrlKey, metaKey, target }) {
    if (key === "Enter" && (ctrlKey || metaKey)) target.form.requestSubmit();
  }
  const placeholder = "A value, a list, a log or a report. Defanged is fine: hxxp://evil[.]example";
  const box = { rows: 2, required: true, placeholder, onkeydown };
  return card(null, form(textarea("Paste anything", "text", box), "Look up", submit), results);
}

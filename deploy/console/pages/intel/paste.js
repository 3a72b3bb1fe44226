// Looks up whatever indicators a piece of text holds.

import { api } from "../../js/api.js";
import { h, put } from "../../js/dom.js";
import { muted, number } from "../../js/format.js";
import { form, textarea } from "../../js/forms.js";
import { card, notice, table } from "../../js/layout.js";
import { go } from "../../js/router.js";
import { bullets, count, INDICATOR_COLUMNS } from "./parts.js";

const MOST = 1000;
const MOST_REFUSED = 50;
const SPACED_MARKER = / ?([([{](?:\.|dot|@|at|:|:\/\/)[)\]}]) ?/gi;
const LIKELY = /.[.@].|:.*:|:\]?\/\/|[([{](dot|at)[)\]}]|^[0-9a-f]{32,}$|^cve-/i;

/** Drops the punctuation of a sentence, but not the brackets of [::1]:22. */
const trim = (word) => word.replace(/^(?:\(|\[(?![\da-f]*:))+/i, "").replace(/[.,;!?)]+$/, "");

/** Each word once. Commas and the like end a word, except within a URL. */
function split(text) {
  const words = text.replace(SPACED_MARKER, "$1").split(/[\s"<>`]+/).flatMap((word) => {
    const bare = word.replace(/^'(.*)'[,;]?$/, "$1").replace(/^\[([^[\]]*)\][,;:]?$/, "$1");
    return bare.includes("//") ? bare.replace(/^\w+=/, "") : bare.split(/[,;|=']/);
  });
  return [...new Set(words.map(trim))].filter(Boolean);
}

/** Intel refuses a batch for its first bad value, so that one is set aside and the rest resent. */
async function lookUp(values) {
  const refused = [];
  while (values.length) {
    try {
      const found = await api.intel.post("/api/iocs/lookup", { values });
      return { found: [...new Map(found.map((each) => [each.value, each])).values()], refused };
    } catch (error) {
      const [, index, cause] = /^values\[(\d+)\]: (.*)/s.exec(error.message) ?? [];
      if (!index) throw error;
      // All before it are good, so they are still answered when patience runs out.
      const last = refused.push(cause) === MOST_REFUSED;
      if (last) refused.push(`The remaining ${number(values.length - index - 1)} were not tried.`);
      values = last ? values.slice(0, index) : values.toSpliced(index, 1);
    }
  }
  return { found: [], refused };
}

export function paste() {
  const results = h("div", { class: "stack", "aria-live": "polite" });
  async function submit({ text = "" }) {
    put(results);
    const words = split(text);
    const values = words.filter((word) => LIKELY.test(word));
    if (!values.length) throw new Error("That holds no address, domain, URL, hash or CVE id.");
    const { found, refused } = await lookUp(values.slice(0, MOST));
    if (words.length === 1 && found.length) return go("/lookup", { value: found[0].value });
    if (values.length > MOST) refused.push(`Only the first ${number(MOST)} were looked up.`);
    const others = words.length - values.length;
    put(
      results,
      muted(
        `${count(found.length, "indicator")}, ${found.filter((ioc) => ioc.listed).length} listed.`,
        others > 0 && ` Left out ${count(others, "other word")}.`,
      ),
      table("Results", INDICATOR_COLUMNS, found.sort((a, b) => a.reputation - b.reputation)),
      refused.length > 0 && notice("warn", bullets(refused)),
    );
  }
  function onkeydown({ key, ctrlKey, metaKey, target }) {
    if (key === "Enter" && (ctrlKey || metaKey)) target.form.requestSubmit();
  }
  const placeholder = "One value, a list or a log line. Defanged is fine: hxxp://evil[.]example";
  const box = { rows: 2, required: true, placeholder, onkeydown };
  return card(null, form(textarea("Paste anything", "text", box), "Look up", submit), results);
}

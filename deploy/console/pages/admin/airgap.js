// Carrying signed intelligence to a Vedette that has no network.

import { api } from "../../js/api.js";
import { h, put } from "../../js/dom.js";
import { code, count, muted, number, time } from "../../js/format.js";
import { done, download, field, form, select } from "../../js/forms.js";
import { card, columns, empty, facts, notice } from "../../js/layout.js";
import { redraw } from "../../js/router.js";
import { moment, paragraph, tierLacking } from "./parts.js";

const MARKINGS = [["clear", "none"], ...["green", "amber", "amber+strict"].map((tlp) => [tlp, `up to TLP ${tlp}`])];

export async function airgap() {
  const lacking = tierLacking("enterprise", "Airgap bundles");
  if (lacking) return lacking;
  const status = await api.intel.get("/api/airgap/status");
  return columns(card("Export", exporting(status)), card("Import", importing(status)));
}

const described = (title, head) => [
  h("h3", {}, `${title}: bundle ${head.number}`),
  facts([
    ["Made", moment(head.createdAt)],
    ["Holds", head.since ? `changes since bundle ${head.since}` : "everything"],
    ["Indicators", number(head.indicators)],
    ["Campaigns", number(head.campaigns)],
    ["Rules", number(head.rules)],
    ["Removals", number(head.removals)],
    head.marked > 0 && ["Marked", `${number(head.marked)}, up to TLP ${head.maxTlp}`],
  ]),
];

const keygen = () => code("vedette airgap keygen FILE");

function exporting({ publicKey, exported }) {
  if (!publicKey) {
    const setting = code("VEDETTE_AIRGAP_SIGNING_KEY_FILE");
    return empty("Intel has no key to sign with", "To export, run ", keygen(), ", set ", setting, " as it says, and restart intel.");
  }
  async function save({ since, maxTlp }) {
    const body = { since: since && Number(since), maxTlp };
    const file = await (await api.intel.send("POST", "/api/airgap/export", { body })).blob();
    const head = await headOf(file);
    download(`vedette-${head.number}.bundle`, file);
    done(`Bundle ${head.number} is exported, with ${count(head.indicators, "indicator")}.`);
    redraw();
  }
  const since = { type: "number", min: 1, max: exported?.number, placeholder: "Empty for everything" };
  const fields = [
    exported && field("Only changes since bundle", "since", since),
    exported && muted("Give the number of the last bundle that the other side imported."),
    select("Your marked indicators", "maxTlp", MARKINGS),
    muted("A bundle is signed, and not encrypted."),
  ];
  return [
    exported ? described("Last exported", exported) : muted("No bundle has been exported."),
    form(fields, "Export a bundle", save),
    paragraph(muted("The other side must trust this key: "), code(publicKey)),
  ];
}

function age({ imported, importedAt, ageSeconds }) {
  if (ageSeconds < 0) return notice("warn", "The data is dated in the future. Check the clocks on both sides.");
  return paragraph("Data made: ", time(imported.createdAt), ". Imported: ", time(importedAt), ".");
}

function importing(status) {
  const { trustedKeys, imported, unfinished } = status;
  const state = [
    unfinished && notice("warn", `The import of bundle ${unfinished.number} is running, or must be repeated.`),
    imported && [described("Last imported", imported), age(status)],
  ];
  if (!trustedKeys.length) {
    const advice = ["To import, set ", code("VEDETTE_AIRGAP_TRUSTED_KEYS"), " to the exporting side's public key, and restart intel."];
    return [state, empty("Intel trusts no key", advice)];
  }
  const chooser = field("Bundle", "bundle", { type: "file", required: true });
  const preview = h("div", { class: "stack" });
  chooser.addEventListener("change", async ({ target }) => put(preview, await contents(target.files[0])));
  async function take({ bundle }) {
    const headers = { "Content-Type": "application/octet-stream" };
    const { data } = await (await api.intel.send("POST", "/api/airgap/import", { body: bundle, headers })).json();
    const effect = `${count(data.bundle.indicators, "indicator")}, and ${number(data.retracted)} retracted`;
    done(`Bundle ${data.bundle.number} is imported: ${effect}.`, data);
    redraw();
  }
  return [
    state,
    !imported && muted("No bundle has been imported."),
    form([chooser, preview], "Import the bundle", take),
    trustedKeys.map((key) => paragraph(muted("Trusts the key "), code(key))),
  ];
}

/** What a chosen file says of itself. Intel checks its signature on import. */
async function contents(file) {
  if (!file) return null;
  try {
    const head = await headOf(file);
    const whole = !head.since && muted("Whatever earlier bundles listed and this one lacks is retracted.");
    return [described("Chosen", head), whole];
  } catch {
    return notice("warn", "This file does not look like a bundle.");
  }
}

/** The third line, after the signature and the format. */
const headOf = async (file) => JSON.parse((await file.slice(0, 4096).text()).split("\n")[2]);

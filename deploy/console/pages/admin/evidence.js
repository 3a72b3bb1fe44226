// Signed reports of a period, and the keys that verify them.

import { api } from "../../js/api.js";
import { h } from "../../js/dom.js";
import { badge, code, count, muted } from "../../js/format.js";
import { action, ask, copy, done, download, field } from "../../js/forms.js";
import { card, empty, load, pager, table } from "../../js/layout.js";
import { orgName, orgSelect } from "../../js/organisations.js";
import { go, redraw } from "../../js/router.js";
import { session } from "../../js/session.js";
import { day, moment, paragraph, tierLacking } from "./parts.js";

const DAY = 86_400_000;
const isoDay = (time) => new Date(time).toISOString().slice(0, 10);

export async function evidence({ query }) {
  // An operator signs for other organisations too, each by its own tier.
  const lacking = !session.may("operator") && tierLacking("pro", "Signed reports");
  const { data, pagination } = await api.fleet.page("/api/evidence", { page: query.page });
  // Reports that were made on a higher tier stay readable.
  if (lacking && !pagination.total) return lacking;
  const headings = [
    ["Report", (each) => h("a", { href: `#/evidence/${each.id}` }, `Report ${each.number}`)],
    session.may("operator") && ["Organisation", (each) => orgName(each.org_id)],
    // A period excludes its end.
    ["Period (UTC)", (each) => `${day(each.from)} to ${day(Date.parse(each.to) - 1)}`],
    ["Made", (each) => moment(each.createdAt)],
    ["By", (each) => each.createdBy],
    ["Warnings", ({ warnings }) => (warnings.length ? badge(count(warnings.length, "warning"), "warn") : null)],
  ];
  const none = empty("No reports yet", "Make one for an auditor: a signed record of agents, policies, blocks and approvals.");
  const heading = ["Signed reports", !lacking && action("Make a report", make, "primary")];
  return [lacking, card(heading, table("Reports", headings, data, none), pager(pagination)), keys(query.keys)];
}

function make() {
  const today = isoDay(Date.now());
  const date = (label, name, value) => field(label, name, { type: "date", required: true, max: today, value });
  const fields = [
    orgSelect("Organisation", session.user?.org_id, null),
    date("First day", "from", isoDay(Date.now() - 30 * DAY)),
    date("Last day", "to", today),
    muted("Days are in UTC. A report is kept for good, as a link in the organisation's chain."),
  ];
  ask("Make a signed report", fields, "Sign", async ({ from, to, org_id }) => {
    if (from > to) throw new Error("The first day must not come after the last.");
    const made = await api.fleet.post("/api/evidence", { from, to: isoDay(Date.parse(to) + DAY), org_id });
    done(`Report ${made.number} is signed.`);
    go(`/evidence/${made.id}`);
  });
}

function keys(page) {
  const headings = [
    ["Key", (each) => code(each.publicKey), "key"],
    ["Made", (each) => moment(each.createdAt)],
    ["State", (each) => (each.current ? badge("signs now", "good") : badge("earlier"))],
    ["Action", (each) => copy(each.publicKey), "num"],
  ];
  return load(async () => {
    const { data, pagination } = await api.fleet.page("/api/evidence/keys", { page });
    const save = () => download("vedette-evidence-keys.txt", new Blob(data.map((each) => `${each.publicKey}\n`)));
    const none = empty("Fleet has no key to sign with", "The operator sets ", code("VEDETTE_EVIDENCE_KEY"), " and restarts fleet.");
    if (!pagination.total) return card("Public keys", none);
    const advice = muted("Give these to the auditor ahead of time, apart from the reports.");
    const buttons = [action("Download the keys", save), session.may("operator") && action("Rotate", rotate)];
    return card(["Public keys", ...buttons], advice, table("Public keys", headings, data), pager(pagination, "keys"));
  });
}

function rotate() {
  const effect = "Every organisation's next reports need the new public key. Earlier ones still verify with theirs.";
  ask("Sign with a new key?", paragraph(effect), "Rotate", async () => {
    await api.fleet.post("/api/evidence/keys");
    done("A new key signs from now on.");
    redraw();
  });
}

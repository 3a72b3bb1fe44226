// What a policy would do, with the people that it would hurt first.

import { h } from "../../js/dom.js";
import { NONE, code, count, muted, number, time } from "../../js/format.js";
import { notice, table } from "../../js/layout.js";
import { foreign } from "../fleet/parts.js";
import { inFormsTerms } from "./sentences.js";

const SHOWN = 10;
const PERMANENT = 36_500 * 86_400;
const SIZES = { day: 86_400, hour: 3600, minute: 60, second: 1 };
const CHANGES = {
  added: "newly blocked",
  removed: "no longer blocked",
  longer: "blocked for longer",
  shorter: "blocked for less",
};

const addresses = (n) => count(n, "address", "addresses");
const section = (title, ...body) => h("div", { class: "stack" }, h("h3", {}, title), body);
const list = (items) => h("ul", {}, items.map((item) => h("li", {}, item)));

function span(seconds) {
  if (seconds >= PERMANENT) return "ever";
  const [unit, size] = Object.entries(SIZES).find(([, length]) => seconds >= length) ?? [];
  return unit ? count(Math.round((seconds / size) * 10) / 10, unit) : NONE;
}

/** The first few rows, and the rest on request. Fleet lists at most 1,000 of the `total`. */
function abridged(label, shown, items, total) {
  const rest = items.slice(SHOWN);
  const more = h("summary", {}, `${number(rest.length)} more`);
  return [
    table(label, shown, items.slice(0, SHOWN), null),
    rest.length > 0 && h("details", {}, more, table(`${label}, continued`, shown, rest, null)),
    total > items.length && muted(`Another ${number(total - items.length)} are not listed.`),
  ];
}

/** One line for each policy among some agents, such as "2 agents leave v3, Starter." */
export function shares(found, verbs) {
  const line = ({ agents, version, name }) => {
    const what = version ? [`${verbs.policy} ${version}, `, foreign(name)] : verbs.none;
    return [`${count(agents, "agent")} `, what, "."];
  };
  return found.length > 0 && list(found.map(line));
}

function signedIn({ signedIn, totals }) {
  const shown = [
    ["Address", (each) => code(each.address)],
    ["User", (each) => foreign(each.user)],
    ["Host", (each) => foreign(each.hostname)],
    ["Last sign-in", (each) => time(each.lastAt)],
    ["Sign-ins", (each) => number(each.signIns), "num"],
    ["Locked out", (each) => number(each.lockedOut), "num"],
  ];
  const alarm = `It would have blocked ${addresses(totals.signedIn)} from which somebody signed in.`;
  return signedIn.length > 0 && [notice("bad", h("strong", {}, alarm)), table("Signed in", shown, signedIn, null)];
}

function reach({ replaces }, tags) {
  const total = replaces.reduce((sum, each) => sum + each.agents, 0);
  const verbs = { policy: "would leave", none: "had no policy until now" };
  const unmatched =
    total === 0 && tags?.length > 0 && notice("warn", "No agent has all of these tags: ", foreign(tags.join(", ")), ".");
  return section(`It reaches ${count(total, "agent")}`, shares(replaces, verbs), unmatched);
}

function blocked({ blocks, totals, since }) {
  const seconds = ({ createdAt, expiresAt }) =>
    expiresAt ? (Date.parse(expiresAt) - Date.parse(createdAt)) / 1000 : PERMANENT;
  const shown = [
    ["Address", (block) => code(block.value)],
    ["On", (block) => (block.scope === "host" ? foreign(block.hostname) : "Every host")],
    ["From", (block) => time(block.createdAt)],
    ["For", (block) => span(seconds(block))],
    ["Cause", (block) => block.reason.replaceAll("_", " ") + (block.simulated ? " (simulated)" : "")],
  ];
  const summary = [
    `On ${count(totals.events, "stored event")}`,
    since && [" since ", time(since)],
    `, it would have made ${count(totals.blocks, "block")} of ${addresses(totals.addresses)}.`,
    totals.blocks > 0 && totals.signedIn === 0 && " Nobody has signed in from them.",
  ];
  return section("Who would be blocked", h("p", {}, summary), abridged("Blocks", shown, blocks, totals.blocks));
}

function difference({ changes, totals }) {
  const shown = [
    ["Address", (change) => code(change.value)],
    ["Would be", (change) => CHANGES[change.difference]],
    ["In all, for", (change) => span(change.seconds)],
    ["At present, for", (change) => span(change.presentSeconds)],
  ];
  const counts = Object.entries(totals.changes).filter(([, n]) => n > 0);
  const summary = counts.map(([kind, n]) => `${number(n)} ${CHANGES[kind]}`).join(", ");
  const total = counts.reduce((sum, [, n]) => sum + n, 0);
  return section(
    "Beside the present policy",
    h("p", {}, `${summary || "No difference in who is blocked"}.`),
    abridged("Differences", shown, changes, total),
  );
}

/** Who would be blocked, without what concerns only publishing. */
export const outcome = (preview) => [signedIn(preview), blocked(preview), difference(preview)];

export const previewParts = (preview, tags) => [
  signedIn(preview),
  preview.warnings.length > 0 &&
    notice("warn", h("strong", {}, count(preview.warnings.length, "warning")), list(preview.warnings.map(inFormsTerms))),
  reach(preview, tags),
  blocked(preview),
  difference(preview),
];

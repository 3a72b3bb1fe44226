// What several of intel's pages show in the same way.

import { api } from "../../js/api.js";
import { h } from "../../js/dom.js";
import { badge, code, count, number, time } from "../../js/format.js";
import { action, ask, field, select } from "../../js/forms.js";
import { row } from "../../js/layout.js";
import { orgName } from "../../js/organisations.js";
import { link } from "../../js/router.js";
import { session } from "../../js/session.js";

export const TYPES = ["ip", "domain", "url", "hash", "email", "cve"];
export const CATEGORIES = [
  "botnet", "bruteforce", "c2", "exploit", "malware", "phishing", "scanner",
];

export const details = (value) => link("/lookup", "Details", { value });
export const bullets = (items) => h("ul", { class: "points" }, items.map((i) => h("li", {}, i)));
export const joined = (items) => items?.join(", ") || null;

const NOUNS = { ip: "IP", url: "URL", cve: "CVE" };

/** "3 IPs, 1 URL" from { ip: 3, domain: 0, url: 1 }. */
export function tally(counts) {
  const some = ([type, n]) => (type === "hash" ? count(n, "hash", "hashes") : count(n, NOUNS[type] ?? type));
  return joined(Object.entries(counts).filter(([, n]) => n).map(some));
}

export const firstStep = () =>
  session.may("analyst") && session.trusted
    ? [link("/import", "Import a file"), ", or have a honeypot or an agent report."]
    : "They appear once a trusted organisation imports a file, or a honeypot or an agent reports.";

/** A bar for a share from 0 to 1. Its figure always stands beside it. */
export function bar(share) {
  const filled = h("span");
  filled.style.width = `${share * 100}%`;
  return h("span", { class: "portion-bar", "aria-hidden": "true" }, filled);
}

export function verdict({ listed, status, whitelistReason }) {
  if (whitelistReason?.startsWith("allowlisted")) return badge("allowlisted", "good");
  if (status === "whitelisted") return badge("protected", "good");
  if (listed) return badge("listed");
  return badge(status === "active" ? "not listed" : status);
}

/** Nothing for what anyone may see. */
export const marking = ({ tlp }) =>
  tlp && tlp !== "clear" && badge(`TLP:${tlp.toUpperCase()}`, tlp === "red" ? "bad" : "warn");

const MARKINGS = [
  ["clear", "TLP:CLEAR"], ["green", "TLP:GREEN"], ["amber", "TLP:AMBER"],
  ["amber+strict", "TLP:AMBER+STRICT"], ["red", "TLP:RED"],
];

/** Give it the value's own marking, so that nobody discloses one by leaving the form as it is. */
export const markingSelect = (tlp) => select("Marking", "tlp", MARKINGS, tlp);

export function originLink({ kind, id, name }) {
  const text = h("bdi", {}, name);
  const [path, may] =
    kind === "import"
      ? [`/imports/${id}`, session.may("analyst") && session.trusted]
      : ["/subscriptions", session.may("operator")];
  return h("span", {}, `${kind} `, may ? link(path, text) : text);
}

/** How much a listing of this blocks. */
export function extent({ type, value }) {
  if (type === "domain") return "this domain and all below it";
  const [start, prefix] = value.split("/");
  if (type !== "ip" || !prefix) return "this one value";
  return `${number(2n ** BigInt((start.includes(":") ? 128 : 32) - Number(prefix)))} addresses`;
}

export const lookUp = (value, query) => api.intel.get(`/api/iocs/${encodeURIComponent(value)}`, query);

/** `next` gets the value as intel reads and marks it, so that it can say what it is about to touch. */
export function askForValue(title, next) {
  const value = field("Address, range, domain, URL or hash", "value", { required: true });
  ask(title, value, "Continue", async (given) => next(await lookUp(given.value.trim(), { explain: true })));
}

/** For a table of allowlist entries or of pins. */
export const overrideColumns = (remove) => [
  ["Value", (entry) => code(entry.value)],
  ["Type", (entry) => entry.type],
  ["Reason", (entry) => entry.reason],
  session.may("operator") && ["Organisation", (entry) => orgName(entry.org_id)],
  ["By", (entry) => h("bdi", {}, entry.createdBy)],
  ["Added", (entry) => time(entry.createdAt)],
  ["Expires", (entry) => (entry.expiresAt ? time(entry.expiresAt) : "never")],
  ["Actions", (entry) => row(details(entry.value), action("Remove", () => remove(entry), "danger")), "num"],
];

const more = (ioc) => (ioc.id ? link(`/indicators/${ioc.id}`, "Details") : details(ioc.value));

/** For a table of indicators or of look-ups. */
export const INDICATOR_COLUMNS = [
  ["Indicator", (ioc) => code(ioc.value)],
  ["More", more],
  ["Type", (ioc) => ioc.type],
  ["Verdict", (ioc) => [verdict(ioc), " ", marking(ioc)]],
  ["Reputation", (ioc) => ioc.reputation, "num"],
  ["Category", (ioc) => joined(ioc.categories)],
  ["Source", (ioc) => ioc.source, "source"],
  ["Sightings", (ioc) => number(ioc.sightings), "num"],
  ["Last seen", (ioc) => time(ioc.lastSeen)],
];

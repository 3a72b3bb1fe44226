// What several of intel's pages show in the same way.

import { h } from "../../js/dom.js";
import { badge, code, number, time } from "../../js/format.js";
import { address } from "../../js/router.js";
import { session } from "../../js/session.js";

export const TYPES = ["ip", "domain", "url", "hash", "email", "cve"];
export const CATEGORIES = [
  "botnet", "bruteforce", "c2", "exploit", "malware", "phishing", "scanner",
];

export const link = (text, path, query) => h("a", { href: address(path, query) }, text);
export const details = (value) => link("Details", "/lookup", { value });
export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
export const bullets = (items) => h("ul", { class: "points" }, items.map((i) => h("li", {}, i)));
export const joined = (items) => items?.join(", ") || null;

/** "3 ip, 1 url" from { ip: 3, domain: 0, url: 1 }. */
export const tally = (counts) =>
  joined(Object.entries(counts).filter(([, n]) => n).map(([name, n]) => `${number(n)} ${name}`));

export const firstStep = () =>
  session.may("analyst")
    ? [link("Import a file", "/import"), ", or have a honeypot or an agent report."]
    : "Ask an analyst to import a file, or to connect a honeypot.";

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

const more = (ioc) => (ioc.id ? link("Details", `/indicators/${ioc.id}`) : details(ioc.value));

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

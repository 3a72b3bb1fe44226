// Small values, as every page shows them.

import { h } from "./dom.js";

/** @type {[Intl.RelativeTimeFormatUnit, number][]} */
const UNITS = [["year", 365 * 86400], ["day", 86400], ["hour", 3600], ["minute", 60]];
const relative = new Intl.RelativeTimeFormat("en", { style: "short" });

export const NONE = "–";
export const number = (value) => value?.toLocaleString("en") ?? NONE;
export const count = (n, one, many = `${one}s`) => `${number(n)} ${n === 1 ? one : many}`;
export const words = (name) => name?.replaceAll("_", " ") ?? NONE;
export const muted = (...text) => h("span", { class: "muted" }, text);

/** An indicator or another machine value: never a link, and unable to reorder its neighbours. */
export const code = (value) => h("code", {}, h("bdi", {}, value));

const TONES = {
  bad: ["critical", "high", "listed", "offline", "failed", "denied"],
  warn: ["medium", "stale", "pending", "dormant", "withheld"],
  good: ["online", "confirmed", "approved", "whitelisted", "lifted", "on"],
};

/** `tone` is bad, warn, good or plain. Usual words choose their own. */
export function badge(text, tone = Object.keys(TONES).find((each) => TONES[each].includes(text))) {
  return h("span", { class: `badge ${tone ?? "plain"}` }, words(text));
}

function ago(iso) {
  const seconds = (Date.parse(iso) - Date.now()) / 1000;
  const [unit, size] = UNITS.find(([, length]) => Math.abs(seconds) >= length) ?? [];
  return unit ? relative.format(Math.round(seconds / size), unit) : "now";
}

export const time = (iso) => (iso ? h("time", { datetime: iso, title: iso }, ago(iso)) : NONE);

setInterval(() => {
  for (const node of document.querySelectorAll("time")) node.textContent = ago(node.dateTime);
}, 30_000);

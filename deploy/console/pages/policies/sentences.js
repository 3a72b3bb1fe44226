// Rules, and what fleet says about them, in words.

import { forPeople } from "../../js/errors.js";
import { count, words } from "../../js/format.js";
import { DEFAULTS } from "./schema.js";

export const UNITS = { s: "second", m: "minute", h: "hour", d: "day", w: "week" };
export const DEEDS = {
  block_ip: "block the address",
  kill_process: "kill the process",
  quarantine_file: "quarantine the file",
  isolate_host: "isolate the host",
};
export const LABELS = {
  trigger: "Event",
  threshold: "How many events",
  window: "Within",
  duration: "For",
  maxDuration: "Repeat offenders, up to",
  scope: "Block on",
  includePrivate: "Block private addresses too",
  severity: "Lowest severity",
  countPerHour: "Events in an hour",
  notifyChannels: "Channels",
  action: "Action",
  minConfidence: "Lowest confidence, 0 to 1",
  requireApproval: "Ask an analyst first",
  condition: "Condition, in CEL",
};

const lower = (value) => String(value).toLowerCase();
const named = (value) => words(String(value));
const given = (object) => Object.entries(object ?? {}).filter(([, value]) => value != null);
export const isPermanent = (duration) => lower(duration) === "permanent";
export const lasts = (action) => ["block_ip", "isolate_host"].includes(lower(action));
export const simulates = (rule) => rule.simulate === true || rule.config?.simulate === true;

/** "10m" as ["10", "m"]. Anything else has neither. */
export const splitDuration = (text) => /^(\d+)([smhdw])$/.exec(lower(text))?.slice(1) ?? [];

/** The settings that hold: the defaults, under the rule's own, under a custom rule's `params`. */
export function settings({ type, config }) {
  const own = Object.fromEntries(given(config));
  if (type === "block_ip" && own.scope !== "fleet") return { ...DEFAULTS.block_ip, trigger: "brute_force", ...own };
  if (type !== "custom") return { ...DEFAULTS[type], ...own };
  const params = Object.fromEntries(given(own.params));
  return { ...DEFAULTS.auto_respond, ...own, ...params, action: own.action, condition: own.condition };
}

/** The names of the settings for which no form has a field. */
export function otherSettings({ type, config }) {
  const known = { ...DEFAULTS[type], ...(type === "custom" && DEFAULTS.auto_respond) };
  const names = Object.keys({ ...config, ...(type === "custom" && config?.params) });
  return names.filter((name) => !Object.hasOwn(known, name));
}

function length(duration) {
  const [amount, unit] = splitDuration(duration);
  return unit ? count(Number(amount), UNITS[unit]) : String(duration);
}

const term = (duration) => (isPermanent(duration) ? "for ever" : `for ${length(duration)}`);

function blocking(set, rule) {
  const everywhere = lower(set.scope) === "fleet";
  if (everywhere && !rule.config.trigger) return "It names no event, so it blocks nothing.";
  const cap = isPermanent(set.maxDuration) ? "with no limit" : `up to ${length(set.maxDuration)}`;
  return [
    `After ${count(set.threshold, `${named(set.trigger)} event`)} from one address`,
    ` within ${length(set.window)}, ${simulates(rule) ? "only record a block" : "block it"}`,
    ` on ${everywhere ? "every host" : "that host"} ${term(set.duration)}.`,
    set.maxDuration ? ` Double that each time it returns, ${cap}.` : "",
    set.includePrivate ? " Private addresses count too." : "",
  ].join("");
}

function alerting({ severity, countPerHour, notifyChannels }) {
  if (!countPerHour) return "It has no number of events, so it never alerts.";
  const kind = severity ? ` of ${severity} severity or worse` : "";
  const channels = [notifyChannels].flat().join(", ");
  const tell = channels && `, and tell ${channels}`;
  return `At ${count(countPerHour, "event")}${kind} in an hour, raise an alert${tell}.`;
}

function responding(cause, { action, minConfidence, requireApproval, duration }) {
  if (!cause || !action) return `It names no ${action ? "cause" : "action"}, so it never acts.`;
  return [
    cause,
    minConfidence == null ? "" : ` with a confidence of ${minConfidence} or more`,
    `, ${DEEDS[lower(action)] ?? named(action)}`,
    lasts(action) ? ` ${term(duration)}` : "",
    requireApproval ? ", once an analyst approves." : ", without asking.",
  ].join("");
}

const SENTENCES = new Map([
  ["block_ip", blocking],
  ["alert_threshold", alerting],
  ["auto_respond", (set) => responding(set.trigger && `On any ${named(set.trigger)} event`, set)],
  ["custom", (set) => responding(set.condition && `On an event where “${set.condition}”`, set)],
]);

export const sentence = (rule) =>
  SENTENCES.get(rule.type)?.(settings(rule), rule) ?? "Fleet knows no rule of this type.";

/** Fleet counts rules from 0 and names their keys. The forms count from 1 and have labels. */
export function inFormsTerms(message) {
  const place = (_, index, key) => {
    const setting = Object.hasOwn(LABELS, key) ? LABELS[key] : key;
    return `Rule ${Number(index) + 1}${key ? `, “${setting}”` : ""}`;
  };
  return forPeople(message).replace(/rules\[(\d+)\](?:\.config(?:\.params)?\.(\w+))?/g, place);
}

/** Throws fleet's refusal again, in the forms' terms. */
export function refused(error) {
  error.message = inFormsTerms(error.message);
  throw error;
}

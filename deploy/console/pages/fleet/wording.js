// Fleet's names for things, and agents' details, in words. A detail may be missing or hold anything.

import { h } from "../../js/dom.js";
import { code, count } from "../../js/format.js";
import { addressLink, foreign, label, pairs } from "./parts.js";

export const EVENT_TYPES = new Map([
  ["brute_force", "Failed sign-in"],
  ["suspicious_sign_in", "Suspicious sign-in"],
  ["web_attack", "Web attack"],
  ["suspicious_log", "Suspicious log line"],
  ["suspicious_process", "Suspicious process"],
  ["malware_detected", "Malware"],
  ["blocklist_hit", "Listed indicator"],
]);

export const ACTIONS = new Map([
  ["kill_process", "Kill a process"],
  ["quarantine_file", "Quarantine a file"],
  ["block_ip", "Block an address"],
  ["isolate_host", "Isolate the host"],
]);

export const eventName = (type) => EVENT_TYPES.get(type) ?? label(type);
export const actionName = (action) => ACTIONS.get(action) ?? label(action);

/** Who made a block: a person, a key, or a policy's rule. */
export const blocker = ({ createdBy, policyVersion }) =>
  policyVersion ? `Policy ${policyVersion}` : foreign(createdBy === "policy" ? "A policy" : createdBy);

/** Why a block was made. A rule's reason names its event as programs do; a person's stays as typed. */
export const blockReason = ({ reason, createdBy, policyVersion }) =>
  policyVersion || createdBy === "policy"
    ? reason.replace(/(?<=^\S+ or more )\w+(?= events within )/, (type) => `“${eventName(type)}”`)
    : reason;

export function span(seconds) {
  if (seconds >= 2 * 86400) return count(Math.round(seconds / 86400), "day");
  if (seconds >= 2 * 3600 || seconds === 3600) return count(Math.round(seconds / 3600), "hour");
  if (seconds >= 60) return count(Math.round(seconds / 60), "minute");
  return count(Math.round(seconds), "second");
}

const isText = (value) => typeof value === "string";

/** What an action does, and the details that the sentence leaves unsaid. */
function deed(action, details, org_id) {
  const { pid, executable, path, sourceIp, durationSeconds } = details;
  const but = (...said) =>
    Object.fromEntries(Object.entries(details).filter(([key]) => !said.includes(key)));
  const lasting = typeof durationSeconds === "number" && ` for ${span(durationSeconds)}`;
  const timed = lasting && "durationSeconds";
  if (action === "kill_process" && Number.isInteger(pid) && isText(executable)) {
    return [[`Kill process ${pid}, `, code(executable)], but("pid", "executable")];
  }
  if (action === "quarantine_file" && isText(path)) return [["Quarantine ", code(path)], but("path")];
  if (action === "block_ip" && isText(sourceIp)) {
    return [["Block ", addressLink(sourceIp, org_id), lasting], but("sourceIp", timed)];
  }
  return [[foreign(actionName(action)), lasting], but(timed)];
}

/** An action or a request for one. Nothing is left out, as somebody decides by it. */
export function describe({ action, trigger, details, org_id }) {
  const [sentence, rest] = deed(action, details ?? {}, org_id);
  return [
    h("div", {}, sentence),
    trigger && h("div", { class: "muted" }, "Set off by: ", foreign(eventName(trigger))),
    pairs(rest, org_id),
  ];
}

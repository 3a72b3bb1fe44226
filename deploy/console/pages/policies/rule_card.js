// One rule as a form. It changes only the keys that are edited, so whatever else the rule has stays.

import { h, put } from "../../js/dom.js";
import { muted, words } from "../../js/format.js";
import { card, row } from "../../js/layout.js";
import { rowAction } from "../fleet/parts.js";
import { amount, choice, duration, expression, names, text, tick } from "./controls.js";
import { ACTIONS, SEVERITIES, THREAT_TYPES } from "./schema.js";
import { DEEDS, LABELS, lasts, otherSettings, sentence, settings, simulates } from "./sentences.js";
import { starterPolicy } from "./starter.js";

const trigger = text({ list: "threat-types", required: true, autocomplete: "off" });
const term = duration({ endless: "ever" });
const events = amount({ min: 1, required: true });
const response = {
  action: choice(ACTIONS.map((name) => [name, DEEDS[name]])),
  duration: term,
  minConfidence: amount({ min: 0, max: 1, placeholder: "Any" }),
  requireApproval: tick,
};

/** Each type's title, the settings of a new rule, and its controls. New responses ask first. */
export const KINDS = {
  block_ip: {
    title: "Block",
    fresh: starterPolicy.rules[0].config,
    controls: {
      trigger,
      threshold: events,
      window: duration({}),
      scope: choice([["host", "that host"], ["fleet", "every host"]]),
      duration: term,
      maxDuration: duration({ endless: "no limit", required: false }),
      includePrivate: tick,
    },
  },
  alert_threshold: {
    title: "Alert",
    fresh: { severity: "high", countPerHour: 20 },
    controls: {
      severity: choice([["", "any"], ...SEVERITIES.map((name) => [name, name])]),
      countPerHour: events,
      notifyChannels: names({ placeholder: "Names, with commas between" }),
    },
  },
  auto_respond: {
    title: "Response",
    fresh: { trigger: "malware_detected", action: "quarantine_file", requireApproval: true },
    controls: { trigger, ...response },
  },
  custom: {
    title: "Custom response",
    fresh: {
      condition: 'event.severity == "critical"',
      action: "isolate_host",
      params: { requireApproval: true },
    },
    controls: { condition: expression, ...response },
  },
};

/** Suggestions only, since another agent may report types of its own. */
export const threatTypes = () =>
  h("datalist", { id: "threat-types" }, THREAT_TYPES.map((value) => h("option", { value }, words(value))));

function write(rule, key, value) {
  rule.config ??= {};
  if (rule.type === "custom" && !["condition", "action"].includes(key)) {
    delete rule.config[key];
    rule.config.params = { ...rule.config.params, [key]: value };
  } else rule.config[key] = value;
}

export function ruleCard(rule, index, remove) {
  const kind = Object.hasOwn(KINDS, rule.type) ? KINDS[rule.type] : { title: "Unknown", controls: {} };
  const name = `Rule ${index + 1}`;
  const reading = h("p", { class: "rule-reading" });
  const shown = settings(rule);
  function set(key, value) {
    // Only a rule for one host has a default event, so the one that is shown must now be named.
    if (key === "scope") write(rule, "trigger", controls.trigger.control.value || undefined);
    write(rule, key, value);
  }
  const control = ([key, draw]) => [key, draw(LABELS[key], shown[key], (value) => set(key, value))];
  const controls = Object.fromEntries(Object.entries(kind.controls).map(control));
  const simulate = (on) => {
    delete rule.config?.simulate;
    rule.simulate = on || undefined;
  };
  const switches = row(
    tick("On", rule.enabled !== false, (on) => Object.assign(rule, { enabled: on })),
    rule.type === "block_ip" && tick("Only simulate", simulates(rule), simulate),
    rowAction("Remove", name.toLowerCase(), remove, "danger"),
  );
  function update() {
    put(reading, sentence(rule));
    if (controls.action) controls.duration.hidden = !lasts(settings(rule).action);
  }
  update();
  const others = otherSettings(rule);
  const node = card(
    [`${name}: ${kind.title}`, switches],
    reading,
    h("div", { class: "settings" }, Object.values(controls)),
    others.length > 0 && muted(`Kept as the text has it: ${others.join(", ")}.`),
  );
  return h("div", { role: "group", "aria-label": name, oninput: update }, node);
}

// The editor's controls. Each shows `value`, and gives `set` the new one, or undefined if it is emptied.

import { h } from "../../js/dom.js";
import { checkbox, field, select, textarea } from "../../js/forms.js";
import { splitTags } from "../fleet/parts.js";
import { UNITS, isPermanent, splitDuration } from "./sentences.js";

function watched(node, read) {
  node.addEventListener("input", ({ target }) => read(target));
  return node;
}

export const text = (attributes) => (label, value, set) =>
  watched(field(label, null, { ...attributes, value }), (input) => set(input.value || undefined));

export const expression = (label, value, set) =>
  watched(textarea(label, null, { rows: 2, required: true }, String(value ?? "")), (input) =>
    set(input.value || undefined),
  );

export const amount = (attributes) => (label, value, set) =>
  watched(field(label, null, { type: "number", step: "any", ...attributes, value }), (input) =>
    set(input.value === "" ? undefined : Number(input.value)),
  );

export const names = (attributes) => (label, value, set) =>
  watched(field(label, null, { ...attributes, value: [value ?? []].flat().join(", ") }), (input) =>
    set(splitTags(input.value)),
  );

export const tick = (label, value, set) =>
  watched(checkbox(label, null, value === true), (input) => set(input.checked));

/** Of [value, text] pairs. A value that is not among them is offered too, so that it stays. */
export const choice = (options) => (label, value, set) => {
  const chosen = String(value ?? "");
  const isOffered = options.some(([each]) => each === chosen);
  const all = isOffered ? options : [[chosen, chosen || "Choose"], ...options];
  return watched(select(label, null, all, chosen), (input) => set(input.value || undefined));
};

/** A number and a unit. `endless` is the text of the choice that never ends, if it has one. */
export const duration = ({ endless = "", required = true }) => (label, value, set) => {
  const [figure, chosen = isPermanent(value) ? "permanent" : "d"] = splitDuration(value);
  const units = Object.entries(UNITS).map(([unit, word]) => [unit, `${word}s`]);
  if (endless || isPermanent(value)) units.push(["permanent", endless || "permanent"]);
  const option = ([unit, word]) => h("option", { value: unit, selected: unit === chosen }, word);
  const limits = { type: "number", min: 1, max: 999_999, required, hidden: isPermanent(value) };
  const input = h("input", { ...limits, disabled: limits.hidden, value: figure, "aria-label": label });
  const unit = h("select", { "aria-label": `${label}: unit` }, units.map(option));
  return watched(h("div", { class: "duration" }, h("span", {}, label), input, unit), () => {
    input.hidden = input.disabled = isPermanent(unit.value);
    if (input.hidden) set(unit.value);
    else set(input.value ? `${Number(input.value)}${unit.value}` : undefined);
  });
};

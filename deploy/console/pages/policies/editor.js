// Forms and text side by side, as two views of one draft.

import { h, put } from "../../js/dom.js";
import { action, textarea } from "../../js/forms.js";
import { card, empty, notice, row } from "../../js/layout.js";
import { KINDS, ruleCard, threatTypes } from "./rule_card.js";

const isObject = (value) => value?.constructor === Object;

function parse(text) {
  const draft = JSON.parse(text);
  if (!Array.isArray(draft?.rules)) throw new Error('It needs a list named "rules".');
  const odd = draft.rules.findIndex((rule) => !isObject(rule) || !isObject(rule.config ?? {}));
  if (odd >= 0) throw new Error(`Rule ${odd + 1} and its "config" must be objects.`);
  return draft;
}

/**
 * `head(draft)` draws the fields above the rules. `onChange` is told of every edit, and `onSubmit`
 * gets a copy of the draft when `verb` is pressed.
 */
export function editor(start, { head, verb, onSubmit, onChange = () => {} }) {
  let draft = structuredClone(start);
  const forms = h("fieldset", { class: "stack", "aria-label": "Forms", oninput: formsChanged });
  const source = textarea("The same as JSON", null, { rows: 28, oninput: textChanged });
  const text = source.querySelector("textarea");
  const problem = h("div");

  function formsChanged() {
    text.value = JSON.stringify(draft, null, 2);
    onChange();
  }

  // While the text cannot be read the forms are locked, since an edit there would overwrite it.
  function textChanged() {
    let fault = "";
    try {
      draft = parse(text.value);
      drawForms();
    } catch (error) {
      fault = `The text cannot be read: ${error.message}`;
    }
    forms.disabled = Boolean(fault);
    text.setCustomValidity(fault);
    put(problem, fault !== "" && notice("warn", fault));
    onChange();
  }

  function changeRules(index, removed, ...added) {
    draft.rules.splice(index, removed, ...added);
    drawForms();
    formsChanged();
    const next = forms.querySelectorAll("[role=group]")[index]?.querySelector("input");
    (next ?? forms.querySelector(".adders button")).focus();
  }

  function drawForms() {
    const adder = ([type, { title, fresh }]) =>
      action(`Add ${title.toLowerCase()}`, () =>
        changeRules(draft.rules.length, 0, { type, config: structuredClone(fresh) }),
      );
    put(
      forms,
      head(draft),
      draft.rules.map((rule, index) => ruleCard(rule, index, () => changeRules(index, 1))),
      draft.rules.length === 0 && empty("No rules yet.", "Add one below."),
      h("div", { class: "row adders" }, Object.entries(KINDS).map(adder)),
    );
  }

  function onsubmit(event) {
    event.preventDefault();
    onSubmit(JSON.parse(text.value));
  }

  drawForms();
  text.value = JSON.stringify(draft, null, 2);
  const submit = row(h("button", { class: "primary" }, verb));
  return h("form", { class: "policy-editor", onsubmit }, forms, card("Text", source, problem), submit, threatTypes());
}

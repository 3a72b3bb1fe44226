// Asking, acting and saying how it went.

import { h, put } from "./dom.js";
import { controlAtFault, forPeople, sentence } from "./errors.js";
import { bookmark } from "./focus.js";
import { notice, row } from "./layout.js";
import { withQuery } from "./router.js";

const labelled = (label, control) => h("label", {}, h("span", {}, label), control);

export const field = (label, name, attributes) => labelled(label, h("input", { name, ...attributes }));

export const textarea = (label, name, attributes, text) =>
  labelled(label, h("textarea", { name, spellcheck: "false", ...attributes }, text));

/** Its value is "on", or is left out. */
export const checkbox = (label, name, checked) =>
  h("label", { class: "check" }, h("input", { type: "checkbox", name, checked }), label);

/** Each option is a value or [value, text]. */
export function select(label, name, options, chosen) {
  function option(each) {
    const [value, text = value] = [each].flat();
    return h("option", { value, selected: value === chosen }, text);
  }
  return labelled(label, h("select", { name }, options.map(option)));
}

/** `submit` gets the values, without the empty ones. What it throws is shown in the form. */
export function form(fields, verb, submit, ...otherButtons) {
  const problem = h("div");
  const button = h("button", { class: "primary" }, verb);
  async function onsubmit(event) {
    event.preventDefault();
    if (button.ariaDisabled) return;
    button.ariaDisabled = "true";
    put(problem);
    for (const control of event.target.elements) control.ariaInvalid = null;
    try {
      const values = [...new FormData(event.target, event.submitter)];
      await submit(Object.fromEntries(values.filter(([, value]) => value !== "")));
    } catch (error) {
      put(problem, notice("bad", sentence(error, event.target)));
      const control = controlAtFault(error.message, event.target);
      control?.setAttribute("aria-invalid", "true");
      control?.focus();
    }
    button.ariaDisabled = null;
  }
  return h("form", { class: "stack", onsubmit }, fields, problem, row(button, otherButtons));
}

/** Fields in a line, whose values go into the address. */
export function filters(...fields) {
  function onsubmit(event) {
    event.preventDefault();
    const values = [...new FormData(event.target)].map(([name, value]) => [name, String(value).trim()]);
    location.hash = withQuery(Object.fromEntries(values));
  }
  return h("form", { class: "row filters", onsubmit }, fields, h("button", {}, "Filter"));
}

addEventListener("signedout", () => put(document.getElementById("toasts")));

export function toast(text, tone = "good") {
  const node = h("div", { class: `notice ${tone}` }, text);
  document.getElementById("toasts").append(node);
  setTimeout(() => node.remove(), tone === "good" ? 4000 : 12_000);
}

/** Says that a write worked. If its answer has warnings, they stay until they are dismissed. */
export function done(text, answer) {
  if (answer?.warnings?.length) lasting("warn", text, answer.warnings.map(forPeople));
  else toast(text);
}

/** A toast that stays until it is dismissed. */
export function lasting(tone, text, details = []) {
  const lines = [h("strong", {}, text), ...details].map((line) => h("p", {}, line));
  const dismiss = action("Dismiss", () => node.remove());
  const node = h("div", { class: `notice ${tone} stack` }, lines, row(dismiss));
  document.getElementById("toasts").append(node);
  // Whoever signs in next is not to read them.
  addEventListener("sessionchange", () => node.remove(), { once: true });
}

/** A button whose failure is shown. `kind` is "primary" or "danger". */
export function action(text, act, kind) {
  const onclick = () => Promise.resolve().then(act).catch((error) => toast(sentence(error), "bad"));
  return h("button", { type: "button", class: kind, onclick }, text);
}

export const copy = (value, text = "Copy") =>
  action(text, async () => done("Copied.", await navigator.clipboard.writeText(value)));

/** Has the browser save `blob` as a file. */
export function download(name, blob) {
  const href = URL.createObjectURL(blob);
  h("a", { href, download: name }).click();
  // The browser reads it after the click has returned.
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** `draw` gets the function that closes it. Resolves when it has closed. */
export function dialog(title, draw) {
  const refocus = bookmark();
  function onclose() {
    node.remove();
    refocus(); // the browser has tried, but a reload may have replaced the button that opened it
  }
  const node = h("dialog", { "aria-label": title, onclose });
  put(node, h("div", { class: "stack" }, h("h2", {}, title), draw(() => node.close())));
  document.body.append(node);
  node.showModal();
  return new Promise((resolve) => node.addEventListener("close", resolve));
}

/** A form in a dialog, which closes once `submit` has worked. With no fields, a confirmation. */
export function ask(title, fields, verb, submit) {
  dialog(title, (close) => {
    const cancel = action("Cancel", close);
    const node = form(fields, verb, (values) => submit(values).then(close), cancel);
    // Otherwise the verb has the focus, and a second Enter confirms what nobody has read.
    cancel.autofocus = !node.querySelector("input, select, textarea");
    return node;
  });
}

// What several of account's pages show.

import { h } from "../../js/dom.js";
import { action, copy, dialog, field } from "../../js/forms.js";
import { row } from "../../js/layout.js";

export const passwordField = (label, name) =>
  field(label, name, { type: "password", required: true, autocomplete: "current-password" });

export const newPasswordField = (label, name) =>
  field(label, name, {
    type: "password",
    required: true,
    minlength: 8,
    autocomplete: "new-password",
    placeholder: "At least 8 characters",
  });

export const codeField = () =>
  field("Code", "code", { required: true, autocomplete: "one-time-code", spellcheck: "false" });

/** For a secret that the service gives only once. */
export function showOnce(title, advice, secret) {
  dialog(title, (close) => [
    h("p", {}, advice),
    h("pre", {}, secret),
    row(copy(secret), action("Done", close)),
  ]);
}

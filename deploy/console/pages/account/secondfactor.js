// The second step of a sign-in: a code or a passkey.

import { h, put } from "../../js/dom.js";
import { form } from "../../js/forms.js";
import { codeField } from "./parts.js";
import { usePasskey } from "./webauthn.js";

/** Submits its form with `byPasskey`, though the other fields are empty. */
export const passkeyButton = () =>
  h("button", { name: "byPasskey", value: "yes", formnovalidate: true }, "Use a passkey");

/** A form that asks for the factor once `send` is refused for lack of one, or at once if `needed`. */
export function formWithSecondFactor(fields, verb, send, { needed = false } = {}) {
  const second = h("div", { class: "stack" });
  const passkey = passkeyButton();
  passkey.hidden = true;
  function askForFactor() {
    const hint = h("p", { class: "muted" }, "From your authenticator app, or a backup code.");
    put(second, codeField(), hint).querySelector("input").focus();
    passkey.hidden = false;
  }
  async function submit({ code, byPasskey, ...given }) {
    const kind = /^\d{6}$/.test(code?.replaceAll(" ", "")) ? "totpCode" : "backupCode";
    try {
      await send({ ...given, ...(byPasskey ? { passkey: await usePasskey() } : { [kind]: code }) });
    } catch (error) {
      if (error.code !== "totp_required") throw error;
      askForFactor();
    }
  }
  if (needed) askForFactor();
  return form([fields, second], verb, submit, passkey);
}

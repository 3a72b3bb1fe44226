// Asks the user to prove herself again, over whatever she was doing.

import { api, ApiError } from "../../js/api.js";
import { h } from "../../js/dom.js";
import { action, dialog, form } from "../../js/forms.js";
import { session } from "../../js/session.js";
import { passwordField } from "./parts.js";
import { passkeyButton } from "./secondfactor.js";
import { leaveForProvider } from "./sso.js";
import { usePasskey } from "./webauthn.js";

let asking;

/** Requests that are refused together share one dialog. It rejects if she cancels. */
export const confirmIdentity = () => (asking ??= prompt().finally(() => (asking = null)));

async function prompt() {
  const user = await api.account.get("/api/auth/me");
  let confirmed = false;
  await dialog("Confirm that it is you", (close) => {
    function succeed() {
      confirmed = true;
      close();
    }
    async function submit({ password, byPasskey }) {
      if (!byPasskey && !user.usesPassword) return signInBeside(user, succeed);
      const proof = byPasskey ? { passkey: await usePasskey() } : { password };
      await api.account.post("/api/auth/reauthenticate", proof);
      succeed();
    }
    const fields = [
      h("p", {}, "This step needs a sign-in within the last 15 minutes."),
      user.usesPassword && passwordField("Password", "password"),
    ];
    const verb = user.usesPassword ? "Confirm" : "Sign in again";
    return form(fields, verb, submit, user.passkeys > 0 && passkeyButton(), action("Cancel", close));
  });
  session.onRenewal = null;
  if (!confirmed) throw new ApiError("Nothing was done: you did not confirm that it is you.", 403);
}

/** Single sign-on runs in another tab, so that this one keeps what she has typed. */
async function signInBeside(user, succeed) {
  const tab = window.open();
  if (!tab) throw new Error("Allow this page to open a tab, and try again.");
  session.onRenewal = async (token) => {
    const answer = await api.account.send("GET", "/api/auth/me", { token }).catch(() => null);
    if ((await answer?.json())?.data.id !== user.id) return session.begin(token);
    const replaced = session.token;
    session.token = token;
    succeed();
    await api.account.send("POST", "/api/auth/logout", { token: replaced });
  };
  await leaveForProvider({ org: user.org_id, renew: true }, tab).catch((error) => {
    tab.close();
    throw error;
  });
}

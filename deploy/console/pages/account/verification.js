// Verifying the user's address.

import { api } from "../../js/api.js";
import { h } from "../../js/dom.js";
import { action, done } from "../../js/forms.js";
import { session } from "../../js/session.js";

async function resend() {
  try {
    done((await api.account.post("/api/auth/verify-email/resend")).message);
  } catch (error) {
    if (error.code !== "email_verified") throw error;
    done(error.message);
    session.update(null);
  }
}

export function unverifiedBanner() {
  if (!session.user || session.user.emailVerified) return null;
  const text = session.user.sendsMail
    ? `Verify your address: follow the link in the mail to ${session.user.email}.`
    : "Verify your address: no mail server is set, so ask an operator to do it under Members.";
  return h("div", { class: "notice warn row banner" }, text, action("Send it again", resend));
}

export async function verifyEmail({ query }) {
  if (!session.user?.emailVerified) {
    await api.account.post("/api/auth/verify-email", { token: query.token ?? "" });
  }
  done("Your address is verified.");
  history.replaceState(null, "", "#/");
  session.update(null);
}

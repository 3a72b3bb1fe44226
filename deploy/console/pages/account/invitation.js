// Someone who has an account accepts an invitation, and so changes organisation.

import { api } from "../../js/api.js";
import { h } from "../../js/dom.js";
import { action, form, lasting } from "../../js/forms.js";
import { card, notice } from "../../js/layout.js";
import { go } from "../../js/router.js";
import { session } from "../../js/session.js";
import { asGuest, enter } from "./parts.js";

export async function acceptInvitation({ query }) {
  if (!query.token) return h("p", {}, "Follow the link in your invitation.");
  const user = await api.account.get("/api/auth/me");
  const body = { token: query.token };
  const invited = await asGuest("invitation/preview", body);
  if (invited.email !== user.email) {
    return notice("warn", `The invitation is for ${invited.email}, and you are signed in as ${user.email}.`);
  }
  async function move() {
    const { orgName, role, signedIn } = await api.account.post("/api/auth/accept-invitation", body);
    enter(signedIn ? session.token : null, "/profile");
    lasting("good", `You have joined ${orgName}, as ${role}.`, signedIn ? [] : ["Sign in again."]);
  }
  const consequences = [
    `You are invited to ${invited.orgName}, as ${invited.role}.`,
    `An account is in one organisation, so you leave ${user.orgName}, where you are ${user.role}.`,
    "Its data stays behind. Your other sessions and your own keys end.",
    user.usesSso && "Your link to its single sign-on and your second factors end too.",
  ];
  const lines = consequences.filter(Boolean).map((line) => h("p", {}, line));
  return card(null, form(lines, "Leave and join", move, action("Stay", () => go("/"))));
}

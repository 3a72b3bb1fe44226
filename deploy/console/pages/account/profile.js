import { api } from "../../js/api.js";
import { h } from "../../js/dom.js";
import { badge, code, time } from "../../js/format.js";
import { action, ask, done, form, lasting, toast } from "../../js/forms.js";
import { card, columns, facts, load, pager, row, table } from "../../js/layout.js";
import { redraw } from "../../js/router.js";
import { enter, newPasswordField, passwordField, proofField } from "./parts.js";
import { passkeys } from "./passkeys.js";
import { twoFactor } from "./twofactor.js";

export async function profile({ query }) {
  const user = await api.account.get("/api/auth/me");
  const details = facts([
    ["Name", user.name],
    ["Email", user.email],
    ["Role", user.role],
    ["Organisation", user.orgName],
    ["Organisation id", user.org_id],
    user.usesSso && ["Single sign-on", "linked"],
    ["Tier", user.tier],
    user.trialEndsAt && ["Trial ends", time(user.trialEndsAt)],
  ]);
  return [
    card(null, details),
    columns(twoFactor(user), user.usesPassword && password()),
    passkeys(),
    sessions(query.page),
    deletion(user),
  ];
}

function deletion(user) {
  const warning = () => h("p", {}, "This ends your sessions and your own keys, and cannot be undone.");
  const begin = () =>
    ask("Delete your account?", [warning(), proofField(user)], "Delete", async (body) => {
      toast((await api.account.delete("/api/auth/me", body)).message);
      enter(null);
    });
  return card("Deleting your account", warning(), row(action("Delete my account", begin, "danger")));
}

function password() {
  async function change(body) {
    const answer = await api.account.post("/api/auth/change-password", body);
    lasting(answer.withdrawnInvitations.length ? "warn" : "good", answer.message);
    redraw();
  }
  const fields = [
    passwordField("Current password", "currentPassword"),
    newPasswordField("New password", "newPassword"),
  ];
  return card("Password", form(fields, "Change password", change));
}

// Each one's header also names those after it.
const BROWSERS = { Edg: "Edge", Firefox: "Firefox", Chrome: "Chrome", Safari: "Safari" };
const SYSTEMS = { Android: "Android", iPhone: "iPhone", Windows: "Windows", Mac: "macOS", Linux: "Linux" };

function browser(userAgent) {
  const named = (names) => Object.entries(names).find(([mark]) => userAgent?.includes(mark))?.[1];
  return [named(BROWSERS), named(SYSTEMS)].filter(Boolean).join(" on ") || userAgent;
}

function sessions(page) {
  const end = (path) => async () => {
    await api.account.delete(`/api/auth/sessions${path}`);
    done("Signed out there.");
    list.reload();
  };
  const headings = [
    ["Address", (each) => code(each.ip)],
    ["Browser", (each) => h("span", { title: each.userAgent }, browser(each.userAgent))],
    ["Began", (each) => time(each.createdAt)],
    ["Last used", (each) => time(each.lastUsedAt)],
    ["Ends", (each) => time(each.expiresAt)],
    ["Action", (each) => (each.current ? badge("this one") : action("End", end(`/${each.id}`))), "num"],
  ];
  const list = load(async () => {
    const { data, pagination } = await api.account.page("/api/auth/sessions", { page, limit: 10 });
    return [table("Sessions", headings, data), pager(pagination)];
  });
  return card(["Sessions", action("End all others", end(""))], list);
}

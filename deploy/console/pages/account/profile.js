import { api } from "../../js/api.js";
import { badge, code, time } from "../../js/format.js";
import { action, done, form } from "../../js/forms.js";
import { card, columns, facts, load, pager, table } from "../../js/layout.js";
import { redraw } from "../../js/router.js";
import { newPasswordField, passwordField } from "./parts.js";
import { twoFactor } from "./twofactor.js";

export async function profile({ query }) {
  const user = await api.account.get("/api/auth/me");
  const details = facts([
    ["Name", user.name],
    ["Email", user.email],
    ["Role", user.role],
    ["Organisation", user.org_id],
    ["Tier", user.tier],
    user.trialEndsAt && ["Trial ends", time(user.trialEndsAt)],
  ]);
  return [card(null, details), columns(twoFactor(user), password()), sessions(query.page)];
}

function password() {
  async function change(body) {
    await api.account.post("/api/auth/change-password", body);
    done("Your password is changed, and your other sessions have ended.");
    redraw();
  }
  const fields = [
    passwordField("Current password", "currentPassword"),
    newPasswordField("New password", "newPassword"),
  ];
  return card("Password", form(fields, "Change password", change));
}

function sessions(page) {
  const end = (path) => async () => {
    await api.account.delete(`/api/auth/sessions${path}`);
    done("Signed out there.");
    list.reload();
  };
  const headings = [
    ["Address", (each) => code(each.ip)],
    ["Browser", (each) => each.userAgent],
    ["Began", (each) => time(each.createdAt)],
    ["Ends", (each) => time(each.expiresAt)],
    ["Action", (each) => (each.current ? badge("this one") : action("End", end(`/${each.id}`))), "num"],
  ];
  const list = load(async () => {
    const { data, pagination } = await api.account.page("/api/auth/sessions", { page, limit: 10 });
    return [table("Sessions", headings, data), pager(pagination)];
  });
  return card(["Sessions", action("End all others", end(""))], list);
}

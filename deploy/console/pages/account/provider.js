// Setting up an organisation's provider of single sign-on.

import { api } from "../../js/api.js";
import { h } from "../../js/dom.js";
import { badge, code, muted } from "../../js/format.js";
import { action, ask, checkbox, copy, done, field, form, select } from "../../js/forms.js";
import { card, columns, row } from "../../js/layout.js";
import { redraw } from "../../js/router.js";

const ROLES = ["viewer", "analyst", "admin"];
const BLANK = { scope: "openid email profile", groupClaim: "groups", roles: [] };

const toCopy = (label, url) => h("div", {}, muted(label), row(code(url), copy(url)));

function groupRow({ group = "", role = "viewer" } = {}) {
  const node = h(
    "div",
    { class: "row mapping" },
    field("Group", null, { value: group, required: true }),
    select("Role", null, ROLES, role),
    action("Drop", () => node.remove()),
  );
  return node;
}

const groupRoleIn = (node) => ({
  group: node.querySelector("input").value.trim(),
  role: node.querySelector("select").value,
});

function remove(linkedMembers) {
  const effect = `Linked members: ${linkedMembers}. The sessions that it opened end, and passwords work again.`;
  ask("Remove single sign-on?", h("p", {}, effect), "Remove", async () => {
    done((await api.account.delete("/api/org/sso")).message);
    redraw();
  });
}

export function provider({ redirectUri, signInUrl, provider: stored, linkedMembers }) {
  const shown = stored ?? BLANK;
  const groups = h("div", { class: "stack" }, shown.roles.map(groupRow));
  const addGroup = () => groups.appendChild(groupRow()).querySelector("input").focus();
  async function save({ only, trustTwoFactor, noSecret, ...values }) {
    await api.account.put("/api/org/sso", {
      ...values,
      ...(noSecret && { clientSecret: null }),
      roles: [...groups.children].map(groupRoleIn),
      only: Boolean(only),
      trustTwoFactor: Boolean(trustTwoFactor),
    });
    done("Single sign-on is saved.");
    redraw();
  }
  const text = (label, name) => field(label, name, { value: shown[name], required: true, spellcheck: "false" });
  const placeholder = stored && "Leave empty to keep it";
  const fields = [
    text("Issuer", "issuer"),
    columns(
      text("Client id", "clientId"),
      field("Client secret", "clientSecret", { type: "password", autocomplete: "new-password", placeholder }),
    ),
    stored && checkbox("The client has no secret", "noSecret"),
    stored && muted(`Linked members: ${linkedMembers}. Changing the provider unlinks them.`),
    columns(text("Scope", "scope"), text("Group claim", "groupClaim")),
    h("h3", {}, "Roles"),
    muted("A member gets the highest role among their groups, or else the default."),
    groups,
    row(action("Add a group", addGroup)),
    row(select("Default role", "defaultRole", [["", "none: refuse them"], ...ROLES], shown.defaultRole)),
    checkbox("Make it the only way to sign in", "only", shown.only),
    checkbox("Trust the provider to ask for a second factor", "trustTwoFactor", shown.trustTwoFactor),
  ];
  return card(
    ["Single sign-on", badge(stored ? "on" : "off")],
    toCopy("Register this redirect URI with your OpenID Connect provider", redirectUri),
    toCopy("Give members this address", signInUrl),
    form(fields, "Save", save, stored && action("Remove", () => remove(linkedMembers), "danger")),
  );
}

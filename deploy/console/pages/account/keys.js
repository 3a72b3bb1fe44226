import { api } from "../../js/api.js";
import { h } from "../../js/dom.js";
import { code, muted, time } from "../../js/format.js";
import { action, ask, done, field, select } from "../../js/forms.js";
import { card, empty, load, pager, table } from "../../js/layout.js";
import { orgName, orgSelect } from "../../js/organisations.js";
import { session } from "../../js/session.js";
import { showOnce } from "./parts.js";

const ROLES = Object.entries({
  feed: "reads blocklists, for a firewall",
  reporter: "submits threats, for a honeypot",
  enroller: "registers agents, for an installer",
  gateway: "acts as any agent",
  viewer: "reads intel and fleet",
  analyst: "also reports, blocks and allowlists",
  admin: "does everything in the organisation",
}).map(([role, use]) => [role, `${role}: ${use}`]);
const CEILINGS = [
  ["", "by role: clear only for feed and reporter"], "clear", "green", "amber", "amber+strict",
];

export function keys({ query }) {
  function revoke(key) {
    const warning = h("p", {}, "Whatever uses it is refused within two seconds.");
    ask(`Revoke ${key.name}?`, warning, "Revoke", async () => {
      await api.account.delete(`/api/keys/${key.id}`);
      done("The key is revoked.");
      list.reload();
    });
  }
  const mayRevoke = (key) => key.role !== "operator" || session.may("operator");
  const headings = [
    ["Name", (key) => key.name],
    ["Key", (key) => code(key.hint)],
    session.may("operator") && ["Organisation", (key) => orgName(key.org_id)],
    ["Role", (key) => key.role],
    ["Sees up to TLP", (key) => key.maxTlp ?? muted("by role")],
    ["Made", (key) => time(key.createdAt)],
    ["Expires", (key) => (key.expiresAt ? time(key.expiresAt) : "never")],
    ["Action", (key) => mayRevoke(key) && action("Revoke", () => revoke(key), "danger"), "num"],
  ];
  const list = load(async () => {
    const { data, pagination } = await api.account.page("/api/keys", { page: query.page });
    const none = empty("No keys yet", "Make one for each firewall, honeypot or installer.");
    return [table("Keys", headings, data, none), pager(pagination)];
  });

  async function create(body) {
    const { key } = await api.account.post("/api/keys", body);
    showOnce("Your new key", "Copy it now: it is not shown again.", key);
    list.reload();
  }
  const fields = () => [
    field("Name", "name", { required: true }),
    select("Role", "role", ROLES),
    orgSelect("Organisation", session.user?.org_id, null),
    select("Sees up to TLP", "maxTlp", CEILINGS),
    field("Expires (optional, UTC)", "expiresAt", { type: "date" }),
  ];
  const begin = () => ask("New key", fields(), "Create", create);
  return card(["API keys", action("New key", begin, "primary")], list);
}

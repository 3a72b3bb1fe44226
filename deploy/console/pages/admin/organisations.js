// Every organisation, for operators.

import { api } from "../../js/api.js";
import { h } from "../../js/dom.js";
import { muted, number } from "../../js/format.js";
import { action, ask, checkbox, done, field, select } from "../../js/forms.js";
import { card, load, pager, table } from "../../js/layout.js";
import { address, go, redraw } from "../../js/router.js";
import { session } from "../../js/session.js";
import { showOnce } from "../account/parts.js";
import { erasure } from "./erasure.js";
import { standing, TRUST, trial } from "./organisation.js";
import { moment, TIERS, yesOrNo } from "./parts.js";
import { ssoRescue } from "./rescue.js";

export async function organisations({ query }) {
  const { data, pagination } = await api.account.page("/api/orgs", { page: query.page });
  const headings = [
    ["Name", (each) => h("a", { href: `#/organisations/${each.id}` }, each.name)],
    ["Tier", (each) => each.tier],
    ["Trial", trial],
    ["Trusted", (each) => yesOrNo(each.trusted)],
    ["Members", (each) => number(each.members), "num"],
    ["Machine limit", (each) => number(each.machineLimit), "num"],
  ];
  const heading = ["All organisations", action("New organisation", create, "primary")];
  return card(heading, table("Organisations", headings, data), pager(pagination));
}

export async function organisation({ params }) {
  const org = await api.account.get(`/api/orgs/${params.id}`);
  return [
    card([org.name, action("Edit", () => edit(org), "primary")], await standing(org)),
    admins(org),
    card("Single sign-on", load(() => ssoRescue(org))),
    api.fleet && erasure(org),
  ];
}

const fields = (org = {}) => [
  field("Name", "name", { value: org.name, required: true, maxlength: 255 }),
  select("Tier", "tier", TIERS, org.tier),
  field("Machine limit", "machineLimit", { type: "number", min: 0, value: org.machineLimit, placeholder: "The tier's" }),
  field("Trial ends", "trialEndsAt", { type: "date", value: org.trialEndsAt?.slice(0, 10) }),
  muted("When that day begins, in UTC, it falls back to the community tier. Leave it empty for no end."),
  checkbox("Trusted", "trusted", org.trusted),
  muted(TRUST),
];

const settings = ({ name, tier, machineLimit, trialEndsAt, trusted }) => ({
  name,
  tier,
  machineLimit: machineLimit == null ? null : Number(machineLimit),
  trialEndsAt: trialEndsAt?.slice(0, 10) ?? null,
  trusted: Boolean(trusted),
});

function create() {
  ask("New organisation", fields(), "Create", async (values) => {
    const org = await api.account.post("/api/orgs", settings(values));
    done(`${org.name} is created. Invite its first admin.`);
    go(`/organisations/${org.id}`);
  });
}

function edit(org) {
  ask(`Edit ${org.name}`, fields(org), "Save", async (values) => {
    const [before, after] = [settings(org), settings(values)];
    // The limit shown may be the tier's own. Sending it back would stop it following the tier.
    const changes = Object.fromEntries(Object.entries(after).filter(([name, value]) => value !== before[name]));
    // Otherwise moving the end of a lapsed trial would bring back a tier that the form did not show.
    if ("trialEndsAt" in changes) changes.tier = after.tier;
    await api.account.patch(`/api/orgs/${org.id}`, changes);
    done(`${after.name} is saved.`);
    if (org.id === session.user?.org_id) session.update(null);
    else redraw();
  });
}

function admins(org) {
  const invited = load(async () => {
    const open = await api.account.get("/api/org/invitations", { org_id: org.id });
    const headings = [
      ["Invited", (each) => each.email],
      ["Role", (each) => each.role],
      ["Expires", (each) => moment(each.expiresAt)],
    ];
    const none = org.members ? "No invitation is open." : "Nobody is in it yet. Its first admin can invite the rest.";
    return table("Invitations", headings, open, muted(none));
  });
  async function invite({ email }) {
    const { token } = await api.account.post("/api/org/invitations", { email, role: "admin", org_id: org.id });
    const link = new URL(address("/sign-up", { token }), location.href).href;
    showOnce("Invited", "A mail is on its way. You can also pass this link on yourself.", link);
    invited.reload();
  }
  const email = () => field("Email", "email", { required: true, inputmode: "email" });
  const begin = () => ask(`Invite an admin of ${org.name}`, email(), "Send", invite);
  return card(["Invitations", action("Invite an admin", begin)], invited);
}

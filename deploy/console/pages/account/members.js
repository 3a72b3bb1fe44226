import { api } from "../../js/api.js";
import { h } from "../../js/dom.js";
import { badge, count, muted, time } from "../../js/format.js";
import { action, ask, done, field, select } from "../../js/forms.js";
import { card, empty, load, pager, row, table } from "../../js/layout.js";
import { orgName, orgSelect } from "../../js/organisations.js";
import { address, redraw } from "../../js/router.js";
import { session } from "../../js/session.js";
import { showOnce } from "./parts.js";

const ROLES = ["viewer", "analyst", "admin"];
const organisation = () => session.may("operator") && ["Organisation", (each) => orgName(each.org_id)];

export function members({ query }) {
  const people = load(async () => {
    const { data, pagination } = await api.account.page("/api/org/members", { page: query.page });
    const headings = [
      ["Name", (each) => each.name],
      ["Email", (each) => [each.email, !each.emailVerified && [" ", badge("unverified", "warn")]]],
      organisation(),
      ["Role", (each) => each.role],
      ["Two-factor", (each) => factors(each) || badge("off")],
      ["Single sign-on", (each) => (each.usesSso ? "linked" : null)],
      ["Joined", (each) => time(each.createdAt)],
      ["Actions", actions, "num"],
    ];
    return [table("Members", headings, data), pager(pagination)];
  });
  return [card("People", people), invitations(query.invitations)];
}

function factors({ totpEnabled, passkeys }) {
  const counted = passkeys && count(passkeys, "passkey");
  return [totpEnabled && "app", counted].filter(Boolean).join(", ");
}

function actions(member) {
  if (member.id === session.user?.id) return muted("you");
  if (!session.may(member.role)) return null;
  const path = `/api/org/members/${member.id}`;
  const roles = session.may("operator") ? [...ROLES, "operator"] : ROLES;
  const change = () =>
    ask(`Role of ${member.name}`, select("Role", "role", roles, member.role), "Change", (body) =>
      api.account.patch(path, body).then(redraw),
    );
  const warning = h("p", {}, "This deletes their account, and ends their sessions and own keys.");
  const remove = () =>
    ask(`Remove ${member.name}?`, warning, "Remove", () => api.account.delete(path).then(redraw));
  const advice = "With their password, the mailed code removes their factors. Make sure that it is they who ask.";
  const recover = () =>
    ask(`Send ${member.name} a recovery code?`, h("p", {}, advice), "Send", async () =>
      done((await api.account.post(`${path}/recovery`)).message),
    );
  const signOut = () =>
    ask(`Sign ${member.name} out?`, h("p", {}, "All their sessions end. Their keys go on."), "End sessions", async () =>
      done((await api.account.delete(`${path}/sessions`)).message),
    );
  const verify = () =>
    ask(`Verify ${member.email}?`, h("p", {}, "Make sure that its owner made this account."), "Verify", () =>
      api.account.post(`${path}/verify`).then(redraw),
    );
  return row(
    action("Change role", change),
    factors(member) !== "" && action("Send a recovery code", recover),
    !member.emailVerified && session.may("operator") && action("Verify", verify),
    action("End sessions", signOut),
    action("Remove", remove, "danger"),
  );
}

function invitations(page) {
  const withdraw = (invitation) => async () => {
    await api.account.delete(`/api/org/invitations/${invitation.id}`);
    done("The invitation is withdrawn.");
    list.reload();
  };
  const headings = [
    ["Email", (each) => each.email],
    organisation(),
    ["Role", (each) => each.role],
    ["Expires", (each) => time(each.expiresAt)],
    ["Action", (each) => action("Withdraw", withdraw(each)), "num"],
  ];
  const list = load(async () => {
    const { data, pagination } = await api.account.page("/api/org/invitations", { page });
    const none = empty("No open invitations", "Invite a colleague, who then joins by a link.");
    return [table("Invitations", headings, data, none), pager(pagination, "invitations")];
  });

  async function invite(body) {
    const { token } = await api.account.post("/api/org/invitations", body);
    const link = new URL(address("/sign-up", { token }), location.href).href;
    const advice = session.user.sendsMail
      ? "A mail is on its way. You can also pass this link on yourself."
      : "No mail server is set, so pass this link on yourself.";
    showOnce("Invited", advice, link);
    list.reload();
  }
  const fields = () => [
    field("Email", "email", { required: true, inputmode: "email" }),
    select("Role", "role", ROLES),
    orgSelect("Organisation", session.user?.org_id, null),
  ];
  const begin = () => ask("Invite a colleague", fields(), "Send", invite);
  return card(["Invitations", action("Invite", begin, "primary")], list);
}

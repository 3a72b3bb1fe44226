import { api } from "../../js/api.js";
import { h } from "../../js/dom.js";
import { badge, muted, time } from "../../js/format.js";
import { ask, done, field, filters } from "../../js/forms.js";
import { card, facts, pager, row, table } from "../../js/layout.js";
import { link } from "../../js/router.js";
import { session } from "../../js/session.js";
import { result } from "./actions.js";
import { live } from "./live.js";
import { anyOf, foreign, host, nothing, orgColumn, orgFact, orgField } from "./parts.js";
import { pick, rowAction, toolbar } from "./parts.js";
import { actionName, describe } from "./wording.js";

const STATUSES = ["pending", "approved", "denied", "expired"];
const EVENTS = ["approval_requested", "approval_decided", "action_reported"];

// The dialog repeats the request, since a live list can move under the pointer.
function decide(request, approve, refresh) {
  const verb = approve ? "Approve" : "Deny";
  const fields = [
    describe(request),
    facts([["Host", foreign(request.hostname)], orgFact(request)]),
    field("Reason (optional)", "reason"),
  ];
  ask(`${verb} this action?`, fields, verb, async ({ reason }) => {
    await api.fleet.post(`/api/approvals/${request.id}`, { approve, reason });
    done(approve ? "Approved." : "Denied.");
    refresh();
  });
}

function decision(request, refresh) {
  const { status, decidedBy, reason, action, hostname } = request;
  if (status !== "pending") {
    return decidedBy ? [decidedBy, reason && h("div", { class: "muted" }, foreign(reason))] : null;
  }
  const subject = `${actionName(action).toLowerCase()} on ${hostname}`;
  const button = (text, approve, kind) =>
    rowAction(text, subject, () => decide(request, approve, refresh), kind);
  return [
    session.may("analyst") && row(button("Approve", true), button("Deny", false, "danger")),
    muted("Expires ", time(request.expiresAt)),
  ];
}

const outcome = ({ actionStatus, actionReason, agentId, hostname }) =>
  actionStatus && [
    result(actionStatus, actionReason),
    actionStatus === "active" &&
      h("div", {}, link("/actions", "Undo…", { agentId, status: "active" }, `Undo on ${hostname}`)),
  ];

export function approvals(page) {
  const { query } = page;
  const asked = pick(query, "status", "agentId");
  const { box, status } = live(page, EVENTS, async (refresh) => {
    const { data, pagination } = await api.fleet.page("/api/approvals", asked);
    const shown = [
      ["Asked", (request) => time(request.requestedAt)],
      ["Status", (request) => badge(request.status)],
      ["Action", describe, "prose"],
      ["Host", host, "name"],
      orgColumn(),
      ["Decision", (request) => decision(request, refresh), "actions"],
      ["Result", outcome, "name"],
    ];
    const advice = ["An agent asks here when its ", link("/policies", "policy"), " makes a response wait for a person."];
    const none = nothing(asked, "/approvals", "No agent has asked for approval.", advice);
    return card(null, table("Approvals", shown, data, none), pager(pagination));
  });
  const fields = filters(anyOf("Status", "status", STATUSES, query), orgField(query));
  return [toolbar(fields, status), box];
}

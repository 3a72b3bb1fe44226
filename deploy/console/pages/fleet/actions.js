import { api } from "../../js/api.js";
import { h } from "../../js/dom.js";
import { badge, muted, time } from "../../js/format.js";
import { ask, done, field, filters } from "../../js/forms.js";
import { card, facts, pager, row, table } from "../../js/layout.js";
import { link } from "../../js/router.js";
import { session } from "../../js/session.js";
import { live } from "./live.js";
import { anyOf, foreign, host, nothing, orgColumn, orgFact, orgField } from "./parts.js";
import { pick, rowAction, toolbar } from "./parts.js";
import { ACTIONS, actionName, describe } from "./wording.js";

const STATUSES = ["active", "done", "failed", "refused", "undone", "expired"];
export const ACTION_EVENTS = ["action_reported", "action_ordered"];

const aside = (...text) => h("div", { class: "muted" }, text);

const UNDOING = {
  isolate_host: "The agent ends the isolation, and the host can use the network again.",
  quarantine_file: "The agent puts the file back where it was.",
};

export const result = (status, reason) => [badge(status), reason ? aside(foreign(reason)) : null];

// The dialog repeats the action, since a live list can move under the pointer.
function order(taken, verb, refresh) {
  const renews = verb === "Renew";
  const fields = [
    describe(taken),
    facts([["Host", foreign(taken.hostname)], orgFact(taken)]),
    h("p", {}, renews ? "The host stays isolated until the new end." : UNDOING[taken.action]),
    renews && field("Time from now, such as 30m, 4h or 7d", "duration", { value: "1h", required: true }),
  ];
  ask(`${verb} this action?`, fields, verb, async (values) => {
    await api.fleet.post(`/api/actions/${taken.id}/${verb.toLowerCase()}`, values);
    done("Ordered. The result appears when the agent answers.");
    refresh();
  });
}

function controls(taken, refresh) {
  const { status, action, hostname, endsAt, orderKind } = taken;
  if (status !== "active") return null;
  const button = (verb) =>
    rowAction(verb, `${actionName(action).toLowerCase()} on ${hostname}`, () => order(taken, verb, refresh));
  const mayOrder = session.may("analyst") && orderKind !== "undo";
  return [
    mayOrder && row(button("Undo"), action === "isolate_host" && button("Renew")),
    endsAt && muted("Ends ", time(endsAt)),
    orderKind && aside(`An order to ${orderKind} it waits for the agent.`),
  ];
}

export function actionTable(data, none, refresh, { hosts = true } = {}) {
  const shown = [
    ["When", (taken) => time(taken.at)],
    ["Action", describe, "prose"],
    hosts && ["Host", host, "name"],
    hosts && orgColumn(),
    ["Result", (taken) => result(taken.status, taken.reason), "name"],
    ["In force", (taken) => controls(taken, refresh), "actions"],
  ];
  return table("Actions", shown, data, none);
}

export function actions(page) {
  const { query } = page;
  const asked = pick(query, "action", "status", "agentId");
  const { box, status } = live(page, ACTION_EVENTS, async (refresh) => {
    const { data, pagination } = await api.fleet.page("/api/actions", asked);
    const advice = ["Agents report here how they responded. A ", link("/policies", "policy"), " says when they do."];
    const none = nothing(asked, "/actions", "No agent has taken an action.", advice);
    return card(null, actionTable(data, none, refresh), pager(pagination));
  });
  const fields = filters(
    anyOf("Action", "action", [...ACTIONS], query),
    anyOf("Status", "status", STATUSES, query),
    orgField(query),
  );
  return [toolbar(fields, status), box];
}

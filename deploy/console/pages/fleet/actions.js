import { api } from "../../js/api.js";
import { h } from "../../js/dom.js";
import { badge, code, muted, time } from "../../js/format.js";
import { ask, done, field, filters } from "../../js/forms.js";
import { card, facts, pager, row, table } from "../../js/layout.js";
import { session } from "../../js/session.js";
import { live } from "./live.js";
import { anyOf, foreign, host, nothing, orgColumn, orgFact, orgField } from "./parts.js";
import { pairs, pick, rowAction, toolbar } from "./parts.js";

const STATUSES = ["active", "done", "failed", "refused", "undone", "expired"];
export const ACTION_EVENTS = ["action_reported", "action_ordered"];

const aside = (...text) => h("div", { class: "muted" }, text);

export const wanted = ({ action, trigger }) => [
  code(action),
  trigger && aside("after ", foreign(trigger)),
];

export const result = (status, reason) => [badge(status), reason ? aside(foreign(reason)) : null];

// The dialog repeats the action, since a live list can move under the pointer.
function order(taken, verb, refresh) {
  const renews = verb === "Renew";
  const fields = [
    facts([["Action", code(taken.action)], ["Host", foreign(taken.hostname)], orgFact(taken)]),
    pairs(taken.details),
    renews && field("End it after, from now", "duration", { value: "1h", required: true }),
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
    rowAction(verb, `${action} on ${hostname}`, () => order(taken, verb, refresh));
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
    ["Result", (taken) => result(taken.status, taken.reason), "prose"],
    ["Action", wanted],
    hosts && ["Host", host, "name"],
    hosts && orgColumn(),
    ["Details", (taken) => pairs(taken.details), "prose"],
    ["In force", (taken) => controls(taken, refresh), "actions"],
  ];
  return table("Actions", shown, data, none);
}

export function actions(page) {
  const { query } = page;
  const asked = pick(query, "status", "agentId");
  const { box, status } = live(page, ACTION_EVENTS, async (refresh) => {
    const { data, pagination } = await api.fleet.page("/api/actions", asked);
    const advice = ["Agents report here what ", code("auto_respond"), " rules make them do."];
    const none = nothing(asked, "/actions", "No agent has taken an action.", advice);
    return card(null, actionTable(data, none, refresh), pager(pagination));
  });
  const fields = filters(anyOf("Status", "status", STATUSES, query), orgField(query));
  return [toolbar(fields, status), box];
}

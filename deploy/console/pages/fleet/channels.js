import { api } from "../../js/api.js";
import { h } from "../../js/dom.js";
import { badge, code, count, muted, number, time } from "../../js/format.js";
import { action, ask, checkbox, copy, dialog, done, field, filters, lasting, select } from "../../js/forms.js";
import { card, facts, pager, row, table } from "../../js/layout.js";
import { orgSelect } from "../../js/organisations.js";
import { go, link } from "../../js/router.js";
import { session } from "../../js/session.js";
import { live } from "./live.js";
import { anyOf, foreign, label, nothing, orgColumn, orgFact, orgField } from "./parts.js";
import { ownOrg, pick, rowAction, toolbar } from "./parts.js";

// Each kind's name, the label of its destination, and an example of one.
const KINDS = {
  webhook: ["Webhook", "Webhook's URL", "https://siem.example/vedette"],
  slack: ["Slack", "Slack's incoming webhook URL", "https://hooks.slack.com/services/…"],
  email: ["E-mail", "E-mail address", "oncall@example.com"],
};

// What somebody who chooses nothing would want to be woken for.
const USUAL = {
  suspicious_sign_in: "A sign-in looks like a break-in",
  approval_requested: "An agent asks for approval",
  exposure_found: "A host saw a listed indicator",
  agent_offline: "An agent goes silent",
};
const OTHERS = {
  agent_online: "An agent comes online",
  agent_restarted: "An agent restarts",
  agent_retagged: "An agent's tags change",
  threats_reported: "An agent reports threats",
  campaign_match: "An event matches a campaign",
  alert_triggered: "Any alert is triggered",
  approval_decided: "An approval is decided",
  action_reported: "An agent takes an action",
  action_ordered: "An action is undone or renewed",
  block_created: "A block is made for all hosts",
  block_lifted: "A block for all hosts ends",
  host_blocks_changed: "A host's own blocks change",
  address_unblocked: "An address is unblocked",
  policy_created: "A policy is published",
  policy_withdrawn: "A policy is withdrawn",
  overrides_changed: "An agent's own rules change",
  bundle_updated: "Rules or lists are updated",
};
const EVENTS = { ...USUAL, ...OTHERS };
const STATUSES = ["pending", "delivered", "failed"];

const told = ({ events }) =>
  events.length
    ? events.map((event) => h("div", {}, EVENTS[event] ?? label(event)))
    : "Only the alerts that name it";
const target = (channel) => code(channel.target.replace(/^mailto:/, ""));
const health = ({ error, failingSince }) =>
  error
    ? [badge("failing", "bad"), h("div", { class: "muted" }, foreign(error), h("div", {}, "Began: ", time(failingSince)))]
    : badge("no failures", "good");

function showSecret({ name, secret }) {
  return dialog(`The signing secret of ${name}`, (close) => [
    h("p", {}, "It is shown only now. The receiver verifies each message's signature with it."),
    h("pre", { class: "line" }, secret),
    row(copy(secret), action("Done", close, "primary")),
  ]);
}

async function add(query, refresh) {
  const kinds = Object.entries(KINDS).filter(([kind]) => kind !== "email" || session.trusted);
  const kind = select("Kind", "type", kinds.map(([value, [name]]) => [value, name]));
  const destination = field(KINDS.webhook[1], "url", { required: true, placeholder: KINDS.webhook[2] });
  kind.addEventListener("change", () => {
    const [, name, example] = KINDS[kind.querySelector("select").value];
    destination.querySelector("span").textContent = name;
    destination.querySelector("input").placeholder = example;
  });
  const boxes = (events, checked) =>
    Object.entries(events).map(([event, text]) => checkbox(text, event, checked));
  const fields = [
    field("Name", "name", { required: true, placeholder: "on-call" }),
    kind,
    destination,
    orgSelect("Organisation", query.org_id || (await ownOrg()), null),
    h(
      "fieldset",
      { class: "events" },
      h("legend", {}, "Tell it when"),
      boxes(USUAL, true),
      h("details", {}, h("summary", {}, "More events"), boxes(OTHERS, false)),
    ),
    muted("It also gets the alerts of any policy rule that names it."),
  ];
  ask("New channel", fields, "Add", async ({ name, type, url, org_id, ...ticked }) => {
    const asked = { name, type, url, org_id, events: Object.keys(ticked) };
    const made = await api.fleet.post("/api/channels", asked);
    done("The channel is added. Send it a test.");
    refresh();
    if (made.secret) showSecret(made);
  });
}

async function sendTest(channel, refresh) {
  const { delivered, error } = await api.fleet.post(`/api/channels/${channel.id}/test`);
  const receiver = channel.kind === "email" ? "The mail server" : channel.target;
  if (delivered) done(`${receiver} accepted a test message for ${channel.name}.`);
  else lasting("bad", `The test of ${channel.name} failed.`, [error]);
  refresh();
}

async function remove({ id, name }) {
  const total = (status) => api.fleet.total(`/api/channels/${id}/deliveries`, { status });
  const [logged, unsent] = await Promise.all([total(), total("pending")]);
  const effect = [
    `This deletes its log of ${count(logged, "message")}, with ${number(unsent)} not yet sent.`,
    "Alerts that name it no longer reach anyone through it.",
  ].map((text) => h("p", {}, text));
  ask(`Remove ${name}?`, effect, "Remove", async () => {
    await api.fleet.delete(`/api/channels/${id}`);
    done("The channel is removed.");
    go("/channels");
  });
}

const controls = (channel, refresh) => [
  rowAction("Test", channel.name, () => sendTest(channel, refresh)),
  rowAction("Remove", channel.name, () => remove(channel), "danger"),
];

export function channels(page) {
  const { query } = page;
  const asked = pick(query);
  const { box, status, refresh } = live(page, ["alert_triggered"], async (refresh) => {
    const { data, pagination } = await api.fleet.page("/api/channels", asked);
    const shown = [
      ["Name", (each) => link(`/channels/${each.id}`, foreign(each.name)), "name"],
      ["Kind", (each) => KINDS[each.kind][0]],
      ["Sends to", target],
      orgColumn(),
      ["Told when", told, "prose"],
      ["Health", health, "name"],
      ["Actions", (each) => row(controls(each, refresh)), "num actions"],
    ];
    const advice = "Add a webhook, a Slack channel or an e-mail address, to hear of break-ins and silent hosts.";
    const none = nothing(asked, "/channels", "Nobody is told of anything yet.", advice);
    return card(null, table("Channels", shown, data, none), pager(pagination));
  });
  const adding = action("New channel", () => add(query, refresh), "primary");
  return [toolbar(session.may("operator") && filters(orgField(query)), status, adding), box];
}

/** Fleet has no route for one channel, and an organisation has few. */
async function find(id) {
  const found = (await api.fleet.all("/api/channels")).find((each) => each.id === id);
  if (found) return found;
  throw Object.assign(new Error("No such channel."), { status: 404 });
}

const fate = ({ status, error, nextAttemptAt }) => [
  badge(status, status === "delivered" ? "good" : undefined),
  error && h("div", { class: "muted" }, foreign(error)),
  status === "pending" && nextAttemptAt && h("div", { class: "muted" }, "Next try: ", time(nextAttemptAt)),
];

export function channel(page) {
  const { params, query } = page;
  const asked = { status: query.status, page: query.page };
  const { box, status } = live(page, Object.keys(EVENTS), async (refresh) => {
    const [found, { data, pagination }] = await Promise.all([
      find(params.id),
      api.fleet.page(`/api/channels/${params.id}/deliveries`, asked),
    ]);
    const shown = [
      ["When", (sent) => time(sent.createdAt)],
      ["Message", (sent) => foreign(sent.text ?? EVENTS[sent.event] ?? label(sent.event)), "wide"],
      ["Result", fate, "prose"],
      ["Tries", (sent) => number(sent.attempts), "num"],
    ];
    const advice = "They appear here as its events happen. Tests are not listed.";
    const none = nothing(asked, `/channels/${params.id}`, "No deliveries yet.", advice);
    return [
      card(
        [foreign(found.name), controls(found, refresh)],
        facts([
          ["Kind", KINDS[found.kind][0]],
          ["Sends to", target(found)],
          orgFact(found),
          ["Health", health(found)],
          ["Told when", told(found)],
          ["Added", time(found.createdAt)],
        ]),
      ),
      card("Deliveries", table("Deliveries", shown, data, none), pager(pagination)),
    ];
  });
  const fields = filters(anyOf("Deliveries", "status", STATUSES, query));
  return [link("/channels", "← All channels"), toolbar(fields, status), box];
}

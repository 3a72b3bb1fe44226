import { api } from "../../js/api.js";
import { badge, muted, number, time } from "../../js/format.js";
import { action, ask, done, field, filters, textarea } from "../../js/forms.js";
import { card, pager, table } from "../../js/layout.js";
import { go } from "../../js/router.js";
import { session } from "../../js/session.js";
import { live } from "../fleet/live.js";
import { foreign, link, nothing, orgColumn, orgField } from "../fleet/parts.js";
import { pick, splitTags, tags, toolbar } from "../fleet/parts.js";

const EXAMPLE = [
  {
    type: "block_ip",
    config: { trigger: "brute_force", threshold: 5, window: "1h", duration: "24h", scope: "fleet" },
  },
];

export const POLICY_EVENTS = ["policy_created", "policy_withdrawn"];

export function use({ inUse, withdrawnAt }) {
  if (withdrawnAt) return badge("withdrawn", "warn");
  return inUse ? badge("in use", "good") : muted("unused");
}

function parseRules(text) {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new Error(`The rules are not valid JSON: ${error.message}`);
  }
}

export function published(policy) {
  done(`Published ${policy.version}.`, policy);
  go(`/policies/${policy.id}`);
}

/** `from` is a policy to start from, or just { org_id }. */
export function compose(from) {
  const rules = JSON.stringify(from.rules ?? EXAMPLE, null, 2);
  const fields = [
    field("Name", "name", { required: true, maxlength: 255, value: from.name }),
    field("Description", "description", { value: from.description }),
    field("Tags, with commas between", "tags", {
      value: from.tags?.join(", "),
      placeholder: "Empty for every agent",
    }),
    orgField(from, "Empty for a global policy"),
    textarea("Rules", "rules", { required: true, rows: 13 }, rules),
  ];
  ask("New policy", fields, "Publish", async (values) => {
    const body = { ...values, tags: splitTags(values.tags), rules: parseRules(values.rules) };
    published(await api.fleet.post("/api/policy", body));
  });
}

export function policies(page) {
  const { query } = page;
  const asked = pick(query);
  const { box, status } = live(page, [...POLICY_EVENTS, "agent_retagged"], async () => {
    const { data, pagination } = await api.fleet.page("/api/policy", asked);
    const shown = [
      ["Version", (policy) => policy.version],
      ["Policy", (policy) => link(`/policies/${policy.id}`, foreign(policy.name)), "wide"],
      ["Status", use],
      orgColumn(),
      ["For", (policy) => tags(policy.tags) ?? "Every agent", "name"],
      ["Published", (policy) => time(policy.createdAt)],
      ["Rules", (policy) => number(policy.rules.length), "num"],
    ];
    const advice = session.may("admin")
      ? "Publish one to tell agents what to block. The form starts with a rule that works."
      : "An admin can publish one to tell agents what to block.";
    const none = nothing(asked, "/policies", "No policies yet.", advice);
    return card("History", table("Policies", shown, data, none), pager(pagination));
  });
  const add = () => compose({ org_id: query.org_id });
  const fields = session.may("operator") && filters(orgField(query));
  return [
    toolbar(fields, status, session.may("admin") && action("New policy", add, "primary")),
    box,
  ];
}

// The pages on which rules are written: a new policy, and one agent's overrides.

import { api } from "../../js/api.js";
import { h, put } from "../../js/dom.js";
import { count } from "../../js/format.js";
import { ask, done } from "../../js/forms.js";
import { card } from "../../js/layout.js";
import { orgSelect } from "../../js/organisations.js";
import { go, link } from "../../js/router.js";
import { session } from "../../js/session.js";
import { foreign, toolbar } from "../fleet/parts.js";
import { names, text } from "./controls.js";
import { editor } from "./editor.js";
import { review } from "./review.js";
import { inFormsTerms, refused } from "./sentences.js";
import { starterPolicy } from "./starter.js";

/** A stored policy, as it would be published again. */
export const draftOf = ({ name, description, org_id, tags, rules }) => ({
  name,
  description: description ?? undefined,
  org_id: org_id ?? undefined,
  tags,
  rules,
});

async function startingPoint({ from, starter, org_id }) {
  if (from) return draftOf(await api.fleet.get(`/api/policy/${encodeURIComponent(from)}`));
  // Without an organisation an operator's policy is global, which has to be chosen.
  const owner = org_id ?? (session.user?.role === "operator" ? session.user.org_id : undefined);
  return { name: "", org_id: owner, tags: [], rules: [], ...(starter && starterPolicy) };
}

function ownerField(draft) {
  const node = orgSelect("Organisation", draft.org_id, "Every organisation");
  node?.addEventListener("input", ({ target }) => Object.assign(draft, { org_id: target.value || undefined }));
  return node;
}

function about(draft, isCanary) {
  const bound = (draw, label, key) => draw(label, draft[key], (value) => Object.assign(draft, { [key]: value }));
  const placeholder = isCanary ? "Such as canary" : "Empty for every agent";
  const fields = [
    bound(text({ required: true, maxlength: 255 }), "Name", "name"),
    bound(text({}), "Description", "description"),
    bound(names({ required: isCanary, placeholder }), "Only agents with these tags", "tags"),
    ownerField(draft),
  ];
  const advice = "A canary goes to the agents that have all of its tags. Promote it once they have done well.";
  return card("Policy", isCanary && h("p", {}, advice), h("div", { class: "settings" }, fields));
}

export async function newPolicy({ query }) {
  const below = h("div");
  let reviewed;
  const forms = editor(await startingPoint(query), {
    head: (draft) => about(draft, Boolean(query.canary)),
    verb: "Preview",
    onChange: () => reviewed?.outdate(),
    onSubmit(draft) {
      reviewed = review(draft, "Publish");
      put(below, card("Before you publish", reviewed.node));
      reviewed.node.focus();
    },
  });
  return [toolbar(link("/policies", "← All policies")), forms, below];
}

export async function overrides({ params: { id } }) {
  const [agent, policy] = await Promise.all([
    api.fleet.get(`/api/agents/${id}`),
    api.fleet.get(`/api/policy/agent/${id}`, { peek: true }),
  ]);
  const advice = "Each takes the place of the policy's rules of the same type and event, on this agent alone.";
  function onSubmit(draft) {
    const change = `${count(draft.rules.length, "override")} in place of ${policy.overrides.length}`;
    const effect = h("p", {}, "One agent, ", foreign(agent.hostname), `, gets ${change}. There is no preview of overrides.`);
    ask("Save the overrides?", effect, "Save", async () => {
      const saved = await api.fleet.put(`/api/policy/agent/${id}/overrides`, draft).catch(refused);
      done("Saved the overrides.", { warnings: saved.warnings.map(inFormsTerms) });
      go(`/agents/${id}`);
    });
  }
  return [
    toolbar(link(`/agents/${id}`, ["← ", foreign(agent.hostname)])),
    editor({ rules: policy.overrides }, { head: () => h("p", {}, advice), verb: "Save overrides", onSubmit }),
  ];
}

// The one way to publish: from below a preview that still holds.

import { api } from "../../js/api.js";
import { h } from "../../js/dom.js";
import { muted } from "../../js/format.js";
import { checkbox, done, form } from "../../js/forms.js";
import { load, notice } from "../../js/layout.js";
import { go } from "../../js/router.js";
import { session } from "../../js/session.js";
import { choice } from "./controls.js";
import { previewParts } from "./preview.js";
import { inFormsTerms, refused } from "./sentences.js";

const PERIODS = [
  ["", "All stored events"],
  ["168", "The last week"],
  ["24", "The last day"],
  ["1", "The last hour"],
];

/** What must not have changed since it was read. Attackers come all the time, so blocks may. */
const gist = ({ replaces, signedIn }) =>
  JSON.stringify([replaces.map((each) => each.policyId), signedIn.map((each) => each.address).sort()]);

function consent(preview) {
  const box = checkbox("I accept that people who have signed in may be locked out", null, false);
  box.querySelector("input").required = true;
  return preview.signedIn.length > 0 && box;
}

export const publish = (draft) => api.fleet.post("/api/policy", draft);

/** `outdate()` takes the button away, for when the draft has been edited. */
export function review(draft, verb, commit = publish) {
  let [since, overtaken, edited] = [null, false, false];
  const fetchPreview = () => api.fleet.post("/api/policy/preview", draft, { since }).catch(refused);

  async function confirm(seen) {
    overtaken = gist(await fetchPreview()) !== gist(seen);
    const abandoned = !node.isConnected || node.closest("dialog:not([open])");
    if (edited || abandoned) return;
    if (overtaken) return box.reload();
    const policy = await commit(draft).catch(refused);
    done(`Published ${policy.version}.`, { warnings: policy.warnings.map(inFormsTerms) });
    go(`/policies/${policy.id}`);
  }

  const box = load(async () => {
    const preview = await fetchPreview();
    const isGlobal = !draft.org_id && session.user?.role === "operator";
    return [
      previewParts(preview, draft.tags),
      isGlobal && muted("It is for every organisation, but was tried on your own organisation's events alone."),
      overtaken && notice("bad", "Nothing was published: the policies or the sign-ins have changed. Read the new preview above."),
      form(consent(preview), verb, () => confirm(preview)),
    ];
  });
  const period = choice(PERIODS)("Try it on", "", (hours) => {
    since = hours && new Date(Date.now() - hours * 3_600_000).toISOString();
    box.replaceChildren(h("p", { class: "loading" }, "Loading…"));
    box.reload();
  });
  const stale = notice("warn", "The policy has been edited since this preview. Preview it again to publish it.");
  const node = h("div", { class: "stack review", tabindex: -1 }, period, box);

  function outdate() {
    edited = true;
    node.classList.add("outdated");
    period.remove();
    node.prepend(stale);
  }
  return { node, outdate };
}

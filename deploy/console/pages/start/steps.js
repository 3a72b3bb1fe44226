// A first day's steps. Each is ticked by what the services hold, so it cannot go out of date.

import { api } from "../../js/api.js";
import { h } from "../../js/dom.js";
import { badge, count, muted } from "../../js/format.js";
import { link } from "../../js/router.js";
import { session } from "../../js/session.js";
import { deadline, may, orElse } from "./parts.js";

// An operator's lists would otherwise span organisations.
const own = () => ({ org_id: session.user?.org_id });

/** `progress` words what has been done, and gives nothing if the step is still to do. */
const STEPS = [
  {
    title: "Add a host",
    path: "/add-host",
    why: "Run one line on a server. Its agent watches the logs and blocks attackers.",
    offered: () => may("fleet", "admin"),
    async progress() {
      const agents = await api.fleet.total("/api/agents", own(), deadline());
      return agents && `${count(agents, "host")} enrolled.`;
    },
  },
  {
    title: "Subscribe to a feed",
    path: "/subscriptions",
    why: "Vedette fetches a list of known threats, and keeps it fresh.",
    offered: () => may("intel", "operator"),
    async progress() {
      const subscriptions = await api.intel.total("/api/subscriptions", {}, deadline());
      return subscriptions && `${count(subscriptions, "subscription")}.`;
    },
  },
  {
    title: "Connect a firewall",
    path: "/feeds",
    why: "Make a feed key, and paste the recipe into your firewall or resolver.",
    offered: () => may("intel", "admin") && may("account", "admin"),
    async progress() {
      const keys = (await api.account.all("/api/keys", own(), deadline())).filter((key) => key.role === "feed");
      return keys.length && `${count(keys.length, "feed key")} made.`;
    },
  },
  {
    title: "Invite a colleague",
    path: "/members",
    why: "Each gets a sign-in and a role of their own.",
    offered: () => may("account", "admin"),
    async progress() {
      const [members, invited] = await Promise.all([
        api.account.total("/api/org/members", own(), deadline()),
        api.account.total("/api/org/invitations", own(), deadline()),
      ]);
      const open = invited ? ` and ${count(invited, "open invitation")}` : "";
      return members + invited > 1 && `${count(members, "member")}${open}.`;
    },
  },
];

/** The steps that the user may take. `done` is null if its service did not say. */
export const checkSteps = () =>
  Promise.all(
    STEPS.filter((step) => step.offered()).map(async (step) => ({
      ...step,
      done: await step.progress().catch(orElse(null)),
    })),
  );

function item({ title, path, why, done }) {
  const state = done ? badge("✓ Done", "good") : badge(done === null ? "Not checked" : "To do");
  return h("li", {}, h("span", {}, state), h("div", {}, link(path, title), h("p", {}, muted(done || why))));
}

export const stepList = (steps) =>
  h("ol", { class: "first-steps", "aria-label": "First steps" }, steps.map(item));

// A first day's steps. Each is ticked by what the services hold, so it cannot go out of date.

import { h } from "../../js/dom.js";
import { badge, muted } from "../../js/format.js";
import { session } from "../../js/session.js";
import { count, link } from "../intel/parts.js";
import { everyItem, may, orElse, total } from "./parts.js";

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
      const agents = await total("fleet", "/api/agents", own());
      return agents && `${count(agents, "host")} enrolled.`;
    },
  },
  {
    title: "Subscribe to a feed",
    path: "/subscriptions",
    why: "Vedette fetches a list of known threats, and keeps it fresh.",
    offered: () => may("intel", "operator"),
    async progress() {
      const subscriptions = await total("intel", "/api/subscriptions");
      return subscriptions && `${count(subscriptions, "subscription")}.`;
    },
  },
  {
    title: "Connect a firewall",
    path: "/feeds",
    why: "Make a feed key, and paste the recipe into your firewall or resolver.",
    offered: () => may("intel", "admin") && may("account", "admin"),
    async progress() {
      const keys = (await everyItem("account", "/api/keys", own())).filter((key) => key.role === "feed");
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
        total("account", "/api/org/members", own()),
        total("account", "/api/org/invitations", own()),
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
  return h("li", {}, h("span", {}, state), h("div", {}, link(title, path), h("p", {}, muted(done || why))));
}

export const stepList = (steps) =>
  h("ol", { class: "first-steps", "aria-label": "First steps" }, steps.map(item));

import { actions } from "./actions.js";
import { agent } from "./agent.js";
import { agents } from "./agents.js";
import { approvals } from "./approvals.js";
import { block } from "./block.js";
import { blocks } from "./blocks.js";
import { exposures } from "./exposures.js";
import { threats } from "./threats.js";

const nav = "Fleet";

export const pages = [
  { path: "/agents", title: "Agents", nav, render: agents },
  { path: "/agents/:id", title: "Agent", render: agent },
  { path: "/threats", title: "Threats", nav, render: threats },
  { path: "/blocks", title: "Blocks", nav, render: blocks },
  { path: "/blocks/:id", title: "Block", render: block },
  { path: "/exposures", title: "Exposures", nav, render: exposures },
  { path: "/approvals", title: "Approvals", nav, render: approvals },
  { path: "/actions", title: "Actions", nav, render: actions },
].map((page) => ({ ...page, service: "fleet" }));

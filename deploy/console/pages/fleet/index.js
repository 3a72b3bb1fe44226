import { actions } from "./actions.js";
import { addHost } from "./addhost.js";
import { agent } from "./agent.js";
import { agents } from "./agents.js";
import { allowed } from "./allowed.js";
import { approvals } from "./approvals.js";
import { block } from "./block.js";
import { blocks } from "./blocks.js";
import { channel, channels } from "./channels.js";
import { exposures } from "./exposures.js";
import { threats } from "./threats.js";

const nav = "Fleet";

export const pages = [
  { path: "/agents", title: "Agents", nav, render: agents },
  { path: "/agents/:id", title: "Agent", render: agent },
  { path: "/add-host", title: "Add a host", nav, role: "admin", render: addHost },
  { path: "/threats", title: "Threats", nav, render: threats },
  { path: "/blocks", title: "Blocks", nav, render: blocks },
  { path: "/fleet-allowlist", title: "Fleet's allowlist", render: allowed },
  { path: "/blocks/:id", title: "Block", render: block },
  { path: "/exposures", title: "Exposures", nav, render: exposures },
  { path: "/approvals", title: "Approvals", nav, render: approvals },
  { path: "/actions", title: "Actions", nav, render: actions },
  { path: "/channels", title: "Channels", nav, role: "admin", render: channels },
  { path: "/channels/:id", title: "Channel", role: "admin", render: channel },
].map((page) => ({ ...page, service: "fleet" }));

import { allowlist } from "./allowlist.js";
import { campaign } from "./campaign.js";
import { campaigns } from "./campaigns.js";
import { feeds } from "./feeds.js";
import { indicator } from "./indicator.js";
import { indicators } from "./indicators.js";
import { overview } from "./overview.js";
import { pins } from "./pins.js";

const nav = "Intelligence";

export const pages = [
  { path: "/overview", title: "Overview", render: overview, nav },
  { path: "/indicators", title: "Indicators", render: indicators, nav },
  { path: "/indicators/:id", title: "Indicator", render: indicator },
  { path: "/lookup", title: "Indicator", render: indicator },
  { path: "/campaigns", title: "Campaigns", render: campaigns, nav },
  { path: "/campaigns/:id", title: "Campaign", render: campaign },
  { path: "/allowlist", title: "Allowlist", render: allowlist, nav, role: "analyst", trusted: true },
  { path: "/pins", title: "Pins", render: pins, nav, role: "analyst", trusted: true },
  { path: "/feeds", title: "Feeds", render: feeds, nav },
].map((page) => ({ ...page, service: "intel" }));

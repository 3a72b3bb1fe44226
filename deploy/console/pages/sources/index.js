import { importFile } from "./import.js";
import { importDetail, imports } from "./imports.js";
import { newRule, rule } from "./rule.js";
import { rules } from "./rules.js";
import { subscription, subscriptions } from "./subscriptions.js";

const nav = "Sources";
const importer = { role: "analyst", trusted: true };
const operator = { role: "operator" };

export const pages = [
  { path: "/import", title: "Import", render: importFile, nav, ...importer },
  { path: "/imports", title: "Past imports", render: imports, nav, ...importer },
  { path: "/imports/:id", title: "Past import", render: importDetail, ...importer },
  { path: "/subscriptions", title: "Subscriptions", render: subscriptions, nav, ...operator },
  { path: "/subscriptions/:id", title: "Subscription", render: subscription, ...operator },
  { path: "/rules", title: "Detection rules", render: rules, nav },
  { path: "/rules/new", title: "New rule", render: newRule, ...operator },
  { path: "/rules/:family/:id", title: "Detection rule", render: rule },
].map((page) => ({ ...page, service: "intel" }));

import { airgap } from "./airgap.js";
import { audit } from "./audit.js";
import { evidence } from "./evidence.js";
import { ownOrganisation } from "./organisation.js";
import { organisation, organisations } from "./organisations.js";
import { report } from "./report.js";
import { sla } from "./sla.js";

const forOperators = { service: "account", role: "operator" };

export const pages = [
  { path: "/audit", title: "Audit log", nav: "Reports", role: "admin", render: audit },
  { path: "/evidence", title: "Evidence", nav: "Reports", service: "fleet", role: "admin", render: evidence },
  { path: "/evidence/:id", title: "Evidence report", service: "fleet", role: "admin", render: report },
  { path: "/sla", title: "Service level", nav: "Reports", render: sla },
  { path: "/airgap", title: "Airgap", nav: "Reports", service: "intel", role: "operator", render: airgap },
  { path: "/organisation", title: "Settings", nav: "Account", service: "account", role: "admin", render: ownOrganisation },
  { path: "/organisations", title: "Organisations", nav: "Account", ...forOperators, render: organisations },
  { path: "/organisations/:id", title: "Organisation", ...forOperators, render: organisation },
];

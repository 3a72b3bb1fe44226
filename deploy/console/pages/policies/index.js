import { newPolicy, overrides } from "./compose.js";
import { policies } from "./policies.js";
import { policy } from "./policy.js";

export const pages = [
  { path: "/policies", title: "Policies", nav: "Fleet", render: policies },
  { path: "/policies/new", title: "New policy", role: "admin", render: newPolicy },
  { path: "/policies/:id", title: "Policy", render: policy },
  { path: "/agents/:id/overrides", title: "Overrides", role: "admin", render: overrides },
].map((page) => ({ ...page, service: "fleet" }));

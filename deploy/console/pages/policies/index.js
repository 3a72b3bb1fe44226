import { policies } from "./policies.js";
import { policy } from "./policy.js";

export const pages = [
  { path: "/policies", title: "Policies", nav: "Fleet", render: policies },
  { path: "/policies/:id", title: "Policy", render: policy },
].map((page) => ({ ...page, service: "fleet" }));

import { importFile } from "./import.js";

const nav = "Sources";

export const pages = [
  { path: "/import", title: "Import", render: importFile, nav, role: "analyst", trusted: true },
].map((page) => ({ ...page, service: "intel" }));

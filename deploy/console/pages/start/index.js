import { addressStory } from "./address.js";
import { search } from "./search.js";
import { start } from "./start.js";

export const pages = [
  { path: "/start", title: "Start", render: start, nav: "Start" },
  { path: "/search", title: "Search", render: search },
  { path: "/address", title: "Address", render: addressStory },
];

// Light or dark: the system's choice, until the user makes one.

import { action } from "./forms.js";

const KEPT_AS = "vedette.theme";
const page = document.documentElement.dataset;
const system = matchMedia("(prefers-color-scheme: dark)");

const apply = () => (page.theme = localStorage.getItem(KEPT_AS) ?? (system.matches ? "dark" : "light"));
system.addEventListener("change", apply);
apply();

export const themeSwitch = () =>
  action("Theme", () => {
    localStorage.setItem(KEPT_AS, page.theme === "dark" ? "light" : "dark");
    apply();
  });

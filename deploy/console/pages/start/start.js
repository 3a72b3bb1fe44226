// The first page: what needs attention once things run, and until then what to do next.

import { h } from "../../js/dom.js";
import { action } from "../../js/forms.js";
import { card, empty, load } from "../../js/layout.js";
import { attention, survey } from "./attention.js";
import { checkSteps, stepList } from "./steps.js";

export function start() {
  const box = load(async () => {
    const [found, steps] = await Promise.all([survey(), checkSteps()]);
    const again = action("Check again", async () => {
      await box.reload();
      box.querySelector("button")?.focus();
    });
    const pressing = found.problems.length > 0 || found.agents > 0;
    const isEmpty = !pressing && !found.indicators;
    const health = !isEmpty && card(["Needs attention", again], attention(found));
    if (!steps.length) {
      return health || card(null, empty("Nothing is set up yet", "Ask an admin to add a host."));
    }
    const welcome = isEmpty && h("p", {}, "Nothing reports to this Vedette yet. Take these in any order.");
    const firstDay = card(["First steps", isEmpty && again], welcome, stepList(steps));
    // Indicators are shared, so they do not show that this organisation has begun.
    return pressing || steps.every((step) => step.done) ? [health, firstDay] : [firstDay, health];
  });
  return box;
}

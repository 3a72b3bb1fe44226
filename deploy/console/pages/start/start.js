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
    const running = found.problems.length > 0 || found.agents > 0 || found.indicators > 0;
    const waiting = empty("Nothing is set up yet", "Ask an admin to add a host or a feed.");
    return [
      running && card(["Needs attention", again], attention(found)),
      steps.length > 0 &&
        card(
          ["First steps", !running && again],
          !running && h("p", {}, "Nothing reports to this Vedette yet. Take these in any order."),
          stepList(steps),
        ),
      !running && !steps.length && card(null, waiting),
    ];
  });
  return box;
}

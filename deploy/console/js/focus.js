// Redrawing removes the control that has the focus, which sends a keyboard back to the top.

const CONTROLS = "a, button, input, select, textarea, summary, [tabindex]";

const identity = (node) => `${node.tagName} ${node.name || (node.ariaLabel ?? node.textContent)}`;
const alike = (wanted, within) =>
  [...within.querySelectorAll(CONTROLS)].filter((node) => identity(node) === wanted);

/**
 * Notes where the focus is. If it has since been lost, or only `parked` somewhere, the function
 * returned gives it to the control that took that place, or else to the nearest list or the heading.
 */
export function bookmark() {
  const was = document.activeElement;
  const main = was?.closest("main");
  if (!main) return () => {};
  const list = was.parentElement.closest(".loaded");
  const wanted = identity(was);
  const [inList, inMain] = [list ?? main, main].map((scope) => alike(wanted, scope).indexOf(was));
  return (parked = document.body) => {
    if (document.activeElement !== parked) return;
    const survives = list?.isConnected;
    const twins = alike(wanted, survives ? list : main);
    const twin = twins[survives ? inList : inMain] ?? twins.at(-1);
    (twin ?? (survives ? list : main.querySelector("h1")))?.focus({ preventScroll: true });
  };
}

// What an analyst says of one value, and taking it back.

import { api } from "../../js/api.js";
import { h } from "../../js/dom.js";
import { code, count, muted } from "../../js/format.js";
import { ask, done, field, select } from "../../js/forms.js";
import { go, redraw } from "../../js/router.js";
import { session } from "../../js/session.js";
import { CATEGORIES, extent, joined, markingSelect } from "./parts.js";

const MOST_EVIDENCE = 100;
const source = () => field("Source", "source", { required: true, value: "analyst" });

export function askToReport(ioc) {
  const { type, value } = ioc;
  const effect = session.trusted
    ? `One report can list it, and then whoever may see it blocks ${extent(ioc)}.`
    : "Your organisation is not trusted, so its reports alone list nothing.";
  const fields = [
    h("p", {}, "This reports ", code(value), " as a threat. ", type !== "cve" && effect),
    select("Category", "category", [["", "none"], ...CATEGORIES]),
    select("Severity", "severity", ["low", "medium", "high", "critical"], "medium"),
    markingSelect(ioc.tlp),
    source(),
  ];
  ask("Report as a threat", fields, "Send report", async (given) => {
    const answer = await api.intel.post("/api/threats", { threats: [{ type, value, ...given }] });
    done("It is reported.", answer);
    go("/lookup", { value });
  });
}

export function askToDispute({ value }) {
  const fields = [
    h("p", {}, "This tells those who look up ", code(value), " that you found it harmless."),
    muted("It changes no score and no list. To stop blocking it, allowlist it."),
    source(),
  ];
  ask("Mark as a false positive", fields, "Mark it", async (given) => {
    const answer = await api.intel.post("/api/sightings", { value, type: "false-positive", ...given });
    done("It is marked as a false positive.", answer);
    redraw();
  });
}

/** Intel names the reporter of exactly the evidence that the reader may retract. */
export const retractable = (ioc) => ioc.explanation?.evidence.filter((piece) => piece.reporter) ?? [];

/** With `only`, just what that reporter said under that source. */
export function askToRetract(ioc, only) {
  const { value, explanation: { evidence } } = ioc;
  const { reporter, source } = only ?? {};
  const doomed = retractable(ioc).filter(
    (piece) => !only || (piece.reporter === reporter && piece.source === source),
  );
  const partial = evidence.length === MOST_EVIDENCE;
  const howMany = `${partial ? "at least " : ""}${count(doomed.length, "piece")} of evidence`;
  const sources = joined([...new Set(doomed.map((piece) => piece.source))]);
  const left = evidence.length - doomed.length;
  const fields = [
    h("p", {}, `This deletes ${howMany} on `, code(value), ", for good. From: ", h("bdi", {}, sources)),
    !partial && h("p", {}, left ? `${count(left, "other piece")} will stay.` : "None will be left."),
    field("Reason", "reason", { required: true }),
  ];
  ask("Retract the evidence", fields, "Retract evidence", async ({ reason }) => {
    const answer = await api.intel.post("/api/retractions", { value, reporter, source, reason });
    done(`Retracted ${count(answer.evidence, "piece")} of evidence.`, answer);
    redraw();
  });
}

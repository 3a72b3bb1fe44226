// One signed report, read from the very bytes that an auditor gets.

import { api } from "../../js/api.js";
import { h } from "../../js/dom.js";
import { code, muted, NONE, number, words } from "../../js/format.js";
import { action, download } from "../../js/forms.js";
import { card, columns, facts, figures, notice } from "../../js/layout.js";
import { moment, withMoments } from "./parts.js";

const sum = (counts) => Object.values(counts).reduce((all, each) => all + each, 0);

function tally(title, counts) {
  const pairs = Object.entries(counts).map(([name, count]) => [words(name), number(count)]);
  return card(title, sum(counts) ? facts(pairs) : muted("None in this period."));
}

export async function report({ params }) {
  const fetched = async (path) => (await api.fleet.send("GET", `/api/evidence/${params.id}${path}`)).blob();
  const file = await fetched("");
  const [, publicKey, json] = /^\S+ (\S+) \S+\n(.*)$/s.exec(await file.text());
  const signed = JSON.parse(json);
  const { coverage, twoFactor } = signed;
  const name = `vedette-evidence-${signed.number}`;
  const heading = [
    `Report ${signed.number} of ${signed.orgName}`,
    action("Download the signed JSON", () => download(`${name}.signed`, file), "primary"),
    action("Download the HTML", async () => download(`${name}.html`, await fetched("/html"))),
  ];
  const period = facts([
    ["From", moment(signed.from)],
    ["Until", moment(signed.to)],
    ["Made", moment(signed.createdAt)],
    ["By", signed.createdBy],
  ]);
  return [
    card(heading, period, signed.warnings.map((text) => notice("warn", withMoments(text)))),
    figures([
      ["Agents", number(coverage.agents)],
      ["Agents with gaps", number(coverage.agentsWithGaps)],
      ["Minutes of gaps", number(Math.ceil(coverage.gapSeconds / 60))],
      ["Policies", number(signed.policies.length)],
      ["Members with two-factor", twoFactor.members ? `${number(twoFactor.withTwoFactor)} of ${number(twoFactor.members)}` : NONE],
    ]),
    columns(
      tally("Threats", signed.threatsBySeverity),
      tally("Blocks", signed.blocksByStatus),
      tally("Approvals", signed.approvalsByStatus),
    ),
    card(
      "Checking it",
      muted("The HTML lists each agent, gap, policy, block and approval, but is not signed. To check the signed file offline:"),
      h("p", {}, code(`vedette evidence verify ${name}.signed --key ${publicKey}`)),
    ),
  ];
}

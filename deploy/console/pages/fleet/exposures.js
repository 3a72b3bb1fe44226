import { api } from "../../js/api.js";
import { muted, number, time } from "../../js/format.js";
import { filters } from "../../js/forms.js";
import { card, pager, row, table } from "../../js/layout.js";
import { link } from "../../js/router.js";
import { session } from "../../js/session.js";
import { live } from "./live.js";
import { host, indicator, linkedOrg, nothing, orgColumn, orgField, pick, toolbar } from "./parts.js";

const NAMED = 3;

const hosts = ({ hosts, hostCount }) =>
  row(
    hosts.slice(0, NAMED).map(host),
    hostCount > NAMED && muted(`and ${number(hostCount - NAMED)} more`),
  );

function events({ value, count, org_id }) {
  const query = { indicator: value, org_id: linkedOrg(org_id) };
  return link("/threats", number(count), query, `${number(count)} events that mention ${value}`);
}

export function exposures(page) {
  const asked = pick(page.query);
  const { box, status } = live(page, ["exposure_found"], async () => {
    const { data, pagination } = await api.fleet.page("/api/exposures", asked);
    const shown = [
      ["Indicator", (exposure) => indicator(exposure.value, exposure.org_id), "prose"],
      ["Type", (exposure) => exposure.type],
      orgColumn(),
      ["Hosts", hosts, "name"],
      ["Events", events, "num"],
      ["First seen", (exposure) => time(exposure.firstSeen)],
      ["Last seen", (exposure) => time(exposure.lastSeen)],
      ["Found", (exposure) => time(exposure.foundAt)],
    ];
    const advice = "There is nothing to do. Fleet checks each new listing and each new event.";
    const none = nothing(asked, "/exposures", "No exposures found.", advice);
    const about = muted(
      "Events match whether they came before the listing or after it. A listed range matches its " +
        "addresses, and a listed domain its subdomains and the URLs on it.",
    );
    const title = "Listed indicators that hosts saw";
    return card(title, about, table("Exposures", shown, data, none), pager(pagination));
  });
  return [toolbar(session.may("operator") && filters(orgField(page.query)), status), box];
}

// What the pages that span intel and fleet have in common.

import { api } from "../../js/api.js";
import { session } from "../../js/session.js";

const PATIENCE = 20_000;

/** Whether the service is deployed, and the user has the role. */
export const may = (service, role) => Boolean(api[service]) && session.may(role);

/** These pages ask several services, so one that hangs is soon given up. */
export const deadline = () => AbortSignal.timeout(PATIENCE);

/** A whole envelope, by the deadline. */
export async function fetchSoon(service, path, options = {}) {
  return (await api[service].send(options.method ?? "GET", path, { ...options, signal: deadline() })).json();
}

/** Gives `fallback` for a service's failure, and lets a fault of the console's through. */
export const orElse = (fallback) => (error) => {
  if (!("status" in error)) throw error;
  return fallback;
};

// The three public APIs. config.json gives each a port on this host or an address, or leaves it out.

import { session } from "./session.js";

export class ApiError extends Error {
  constructor(message, status = 0, code = "unreachable") {
    super(message);
    this.status = status;
    this.code = code;
  }
}

/** Leaves out empty values, and repeats a name for each item of a list. */
export function queryString(query = {}) {
  const pairs = Object.entries(query).flatMap(([name, value]) => [value].flat().map((v) => [name, v]));
  const text = new URLSearchParams(pairs.filter(([, value]) => value != null && value !== ""));
  return text.size ? `?${text}` : "";
}

/** `confirmIdentity` resolves once the user has proved herself again. main.js provides it. */
export const prompts = { confirmIdentity: null };

/** How long the frame waits for a service before it carries on without, in milliseconds. */
export const PATIENCE = 5000;

let signOuts = 0;
addEventListener("signedout", () => signOuts++);

const CATCH_UP_TRIES = 10;
const pause = () => new Promise((resolve) => setTimeout(resolve, 500));

/** Whether a refusal has been dealt with, so that the request is worth repeating. */
async function remedy(code, tries) {
  if (code === "reauthentication_required" && tries < CATCH_UP_TRIES) {
    await prompts.confirmIdentity();
    return true;
  }
  if (code !== "two_factor_required") return false;
  const user = await api.account.get("/api/auth/me");
  if (user.needsTwoFactor) {
    if (!session.user?.needsTwoFactor) session.update(user);
    return false;
  }
  // She has a factor by now, and this service hears of it within two seconds.
  await pause();
  return tries < CATCH_UP_TRIES;
}

class Service {
  constructor(name, place) {
    this.name = name;
    this.url =
      typeof place === "number"
        ? `${location.protocol}//${location.hostname}:${place}`
        : place.replace(/\/$/, "");
  }

  /**
   * The response, if it is a success. A Blob is sent as it is, and any other body as JSON.
   * The refusal of a `probe` leaves the session as it is.
   */
  async send(method, path, options = {}, tries = 0) {
    const { body, query, headers, signal, probe, token = session.token } = options;
    const request = {
      method,
      signal,
      headers: { ...(token && { Authorization: `Bearer ${token}` }), ...headers },
      body: body === undefined || body instanceof Blob ? body : JSON.stringify(body),
    };
    const [wasOwn, earlier] = [token && token === session.token, signOuts];
    const response = await fetch(this.url + path + queryString(query), request).catch(() => {
      throw new ApiError(
        `${this.name} does not answer at ${this.url}. Check that it runs, that this browser ` +
          `trusts its certificate, and that VEDETTE_CORS_ORIGINS has ${location.origin}.`,
      );
    });
    // Whoever signs in next is not to see the answer, or be asked to act on it.
    if (wasOwn && signOuts !== earlier) throw new ApiError("You have signed out.", 401, "signed_out");
    if (response.ok) return response;
    const { error, code } = await response.json().catch(() => ({}));
    if (!probe && token && token === session.token) {
      if (code === "unauthorized") session.end({ refused: true });
      else if (api.account && (await remedy(code, tries))) {
        return this.send(method, path, options, tries + 1);
      }
    }
    throw new ApiError(error ?? `${this.name} answered ${response.status}.`, response.status, code);
  }

  /** The whole envelope, with `data` and `pagination`. */
  page = async (path, query, signal) => (await this.send("GET", path, { query, signal })).json();
  get = async (path, query) => (await this.page(path, query)).data;
  post = this.#writer("POST");
  put = this.#writer("PUT");
  patch = this.#writer("PATCH");
  delete = this.#writer("DELETE");

  /** The items of all of a list's pages. */
  async all(path, query, signal) {
    const items = [];
    for (let page = 1; ; page++) {
      const { data, pagination } = await this.page(path, { limit: 200, ...query, page }, signal);
      items.push(...data);
      if (page >= pagination.pages) return items;
    }
  }

  /** How many items a list has. */
  async total(path, query, signal) {
    return (await this.page(path, { ...query, limit: 1 }, signal)).pagination.total;
  }

  #writer(method) {
    return async (path, body, query) =>
      (await (await this.send(method, path, { body, query })).json()).data;
  }
}

const config = await (await fetch("config.json")).json();

/** api.intel, api.fleet and api.account. One that is not deployed is undefined. */
export const api = Object.fromEntries(
  ["intel", "fleet", "account"]
    .filter((name) => config[name])
    .map((name) => [name, new Service(name, config[name])]),
);

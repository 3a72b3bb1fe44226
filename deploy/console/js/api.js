// The three public APIs. config.json gives each a port on this host or an address, or leaves it out.

import { session } from "./session.js";

export class ApiError extends Error {
  constructor(message, status = 0, code = "unreachable") {
    super(message);
    Object.assign(this, { status, code });
  }
}

/** Leaves out empty values, and repeats a name for each item of a list. */
export function queryString(query = {}) {
  const pairs = Object.entries(query).flatMap(([name, value]) => [value].flat().map((v) => [name, v]));
  const text = new URLSearchParams(pairs.filter(([, value]) => value != null && value !== ""));
  return text.size ? `?${text}` : "";
}

class Service {
  constructor(name, place) {
    this.name = name;
    this.url =
      typeof place === "number"
        ? `${location.protocol}//${location.hostname}:${place}`
        : place.replace(/\/$/, "");
  }

  /** The response, if it is a success. A Blob is sent as it is, and any other body as JSON. */
  async send(method, path, { body, query, headers, signal, token = session.token } = {}) {
    const request = {
      method,
      signal,
      headers: { ...(token && { Authorization: `Bearer ${token}` }), ...headers },
      body: body === undefined || body instanceof Blob ? body : JSON.stringify(body),
    };
    const response = await fetch(this.url + path + queryString(query), request).catch(() => {
      throw new ApiError(
        `${this.name} does not answer at ${this.url}. Check that it runs, that this browser ` +
          `trusts its certificate, and that VEDETTE_CORS_ORIGINS has ${location.origin}.`,
      );
    });
    if (response.ok) return response;
    const { error, code } = await response.json().catch(() => ({}));
    if (code === "unauthorized" && token && token === session.token) session.end({ refused: true });
    throw new ApiError(error ?? `${this.name} answered ${response.status}.`, response.status, code);
  }

  /** The whole envelope, with `data` and `pagination`. */
  page = async (path, query) => (await this.send("GET", path, { query })).json();
  get = async (path, query) => (await this.page(path, query)).data;
  post = this.#writer("POST");
  put = this.#writer("PUT");
  patch = this.#writer("PATCH");
  delete = this.#writer("DELETE");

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

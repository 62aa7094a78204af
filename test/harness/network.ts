import { exports } from "cloudflare:workers";

// Nothing leaves the isolate: the global fetch goes to whichever handler holds the host's name.

export const BILLING_URL = "https://billing.test";
export const ESTATE_URL = "https://estate.test";

const hosts = new Map();

/** Sends a request to the Worker that its host names, as an invocation of its own. */
export const toWorker = (request) => exports.default.fetch(request, { redirect: "manual" });

/** Puts `handler(request)` behind a URL's host, in place of whatever was there. `serveAt(url, toWorker)` restores a Worker. */
export const serveAt = (url, handler) => void hosts.set(new URL(url).host, handler);

export const refuse = () => Promise.reject(new Error("Network connection lost."));
export const hang = () => new Promise(() => {});

export function resetNetwork() {
  hosts.clear();
  serveAt(BILLING_URL, toWorker);
  serveAt(ESTATE_URL, toWorker);
}

globalThis.fetch = async (input, init) => {
  const request = new Request(input, init);
  const signal = init?.signal ?? request.signal;
  const aborted = new Promise((_, reject) => signal.addEventListener("abort", () => reject(signal.reason)));
  signal.throwIfAborted();
  const response = await Promise.race([(hosts.get(new URL(request.url).host) ?? refuse)(request), aborted]);
  const location = request.redirect === "follow" && response.headers.get("location");
  if (location && response.status >= 300 && response.status < 400) return fetch(new URL(location, request.url));
  // As on a real connection, an abort also ends a body that is still coming.
  const streams = response.body && !response.headers.has("x-request-id");
  return streams ? new Response(response.body.pipeThrough(new TransformStream(), { signal }), response) : response;
};

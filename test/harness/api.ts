import { settled } from "./deferred.ts";
import { ADMIN_KEY } from "./env.ts";
import { BILLING_URL, toWorker } from "./network.ts";

const isRaw = (body) =>
  typeof body === "string" || body instanceof FormData || body instanceof Uint8Array || body instanceof ReadableStream;

/**
 * A caller of one Worker with one key. Each method takes a path, a body and headers, and gives
 * `{ status, headers, text, body }`. It reaches the Worker even while a test has cut the network.
 */
export function caller(origin, key) {
  const send = (method) => async (path, body, headers) => {
    const response = await toWorker(
      new Request(origin + path, {
        method,
        headers: { ...(key && { authorization: `Bearer ${key}` }), ...headers },
        body: body === undefined || isRaw(body) ? body : JSON.stringify(body),
      }),
    );
    const text = new TextDecoder().decode(await response.arrayBuffer());
    const isJson = response.headers.get("content-type")?.includes("json");
    return { status: response.status, headers: response.headers, text, body: isJson ? JSON.parse(text) : undefined };
  };
  return { key, get: send("GET"), post: send("POST"), put: send("PUT"), patch: send("PATCH"), delete: send("DELETE") };
}

/** The body of an answer that must be a success. */
export async function ok(answering) {
  const { status, text, body } = await answering;
  if (status > 299) throw new Error(`Expected a success, and got ${status}: ${text}`);
  return body;
}

/** The status and code of a refusal, such as `409 reference_exists`. */
export async function refusal(answering) {
  const { status, body } = await answering;
  return `${status} ${body?.code}`;
}

export const admin = caller(BILLING_URL, ADMIN_KEY);

/** A new sandbox app: a caller with its key, and its `id`. */
export async function newApp(fields = {}) {
  const { id, api_key } = await ok(admin.post("/v1/apps", { name: "Test app", sandbox: true, ...fields }));
  return { id, ...caller(BILLING_URL, api_key) };
}

/** Fires one Worker's cron, and waits for the run to end. */
export async function cron(worker) {
  await toWorker(new Request(`https://cron.test/${worker}`));
  await settled();
}

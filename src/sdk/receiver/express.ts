import { type ExpressRequest, type ExpressResponse, type Next, sendResponse, urlOf } from "../express.ts";
import type { Receiver } from "./accept/receiver.ts";

interface WebhookRequest extends ExpressRequest {
  params: object;
  body?: unknown;
  rawBody?: unknown;
  readableEnded: boolean;
  iterator(options: { destroyOnReturn: boolean }): AsyncIterable<Uint8Array>;
  resume(): unknown;
}

function bodyOf(req: WebhookRequest) {
  // Left whole where the receiver stops reading, so that its 413 can still be sent.
  if (!req.readableEnded) return req.iterator({ destroyOnReturn: false });
  const kept = [req.rawBody, req.body].find((body) => body instanceof Uint8Array);
  if (kept) return kept;
  throw new TypeError("The signed bytes are gone: mount webhooks() before express.json() and any other body parser.");
}

/**
 * For `app.post("/webhooks/:source", webhooks(receiver))`, or with the source's name for a path of its own. An event
 * that cannot be stored goes to Express as an error, whose 500 has the sender retry.
 */
export function webhooks(receiver: Receiver, source?: string) {
  async function answer(req: WebhookRequest, res: ExpressResponse) {
    const name = source ?? Object(req.params).source;
    if (!name) throw new TypeError('Put :source in the path, or name the source: webhooks(receiver, "stripe").');
    const headers = Object.entries(req.headers).filter(([header]) => !header.startsWith(":"));
    const init = {
      method: "POST",
      headers: headers.map(([header, value]) => [header, String(value)]),
      body: bodyOf(req),
      duplex: "half",
    };
    const response = await receiver.receive(name, new Request(urlOf(req), init as RequestInit));
    req.resume();
    await sendResponse(res, response);
  }
  return (req: WebhookRequest, res: ExpressResponse, next: Next) => void answer(req, res).catch(next);
}

import type { Context, Env, Handler } from "hono";
import type { Receiver } from "./accept/receiver.ts";

/**
 * For `app.post("/webhooks/:source", webhooks(receiver))`. Nothing before it may read the body. On Workers, pass a
 * function that finds the receiver from `c.env`.
 */
export function webhooks<E extends Env>(receiver: Receiver | ((c: Context<E>) => Receiver)): Handler<E> {
  return (c) =>
    (typeof receiver === "function" ? receiver(c) : receiver).receive(c.req.param("source") ?? "", c.req.raw);
}

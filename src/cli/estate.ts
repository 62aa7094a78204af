import type { Enforcement } from "../sdk/contract/estate.ts";
import type { Connection } from "./connection.ts";
import { asFailure } from "./failure.ts";
import { note } from "./output.ts";
import { findEndpoint, receiverUrl } from "./wiring.ts";

/**
 * Whether the estate is the app that the app key acts as: it gets that app's webhooks, or holds a key of it. Where
 * billing cannot say, it is taken to be, since the estate is then all that can answer.
 */
export async function isEstatesApp(connection: Connection): Promise<boolean> {
  if (!connection.hasEstate) return false;
  if (!connection.has("billing_url", "app_key")) return true;
  const app = connection.app();
  const own = await app.app().catch(() => undefined);
  if (!own) return true;
  if (await findEndpoint(app, receiverUrl(connection.need("estate_url"))).catch(() => undefined)) return true;
  if (!connection.has("ops_key")) return false;
  const theirs = await connection
    .ops()
    .get<Enforcement>("/ops/enforcement")
    .catch(() => undefined);
  return theirs?.app?.id === own.id;
}

/** What the estate adds to billing's answer, if it is this app. Its failure is fatal only where it alone was given. */
export async function askEstate<Answer>(
  connection: Connection,
  ask: (ops: ReturnType<Connection["ops"]>) => Promise<Answer>,
): Promise<Answer | undefined> {
  if (!connection.has("ops_key") || !(await isEstatesApp(connection))) return undefined;
  return ask(connection.ops()).catch((error) => {
    if (!connection.has("billing_url", "app_key")) throw error;
    if (error.code !== "owner_not_found") note(`The estate adds nothing: ${asFailure(error).message}`);
    return undefined;
  });
}

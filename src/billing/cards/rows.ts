import { eq, type SQL, sql } from "drizzle-orm";
import { failedOnlyIf, insertRows, onlyIf } from "../../platform/db/d1.ts";
import { Problem } from "../../platform/http/problem.ts";
import type { Books } from "../core/books.ts";
import { type ChargeRow, cardCharges } from "./schema.ts";
import type { CardDeps } from "./settings.ts";

/** Await it, or put it in a batch. It fails, and `wasOvertaken`, where the charge has changed since it was read. */
export const change = ({ db }: CardDeps, { id, version }: ChargeRow, changes: Partial<ChargeRow>) =>
  db
    .update(cardCharges)
    .set({ ...changes, version: onlyIf(sql`version = ${version}`, version + 1) })
    .where(eq(cardCharges.id, id));

export const wasOvertaken = (error: unknown) => failedOnlyIf(error, "card_charges.version");

/** Marks charges as needing a look at the provider, and gives their ids. */
export const ring = ({ db, now }: CardDeps, which: SQL | undefined) =>
  db.update(cardCharges).set({ due_at: now(), rings: sql`rings + 1` }).where(which).returning({ id: cardCharges.id });

/** For the batch that issues invoices: a charge for each new one that waits for a saved card. */
export function queueCharges({ now }: CardDeps, changed: Books[]): SQL[] {
  const charges = changed.flatMap(({ app, invoices, movements, newId }) =>
    invoices
      .filter(
        ({ id, card_since }) => card_since && movements.some((it) => it.kind === "invoice" && it.invoice_id === id),
      )
      .map(({ id, app_id, customer_id, balance, currency }) => ({
        id: newId("chg"),
        app_id,
        customer_id,
        test: app.sandbox,
        invoice_id: id,
        status: "pending" as const,
        amount: balance,
        currency,
        due_at: now(),
        created_at: now(),
      })),
  );
  return insertRows(cardCharges, charges);
}

/** Card money follows the provider. Reversed by hand, it would leave the books saying what did not happen. */
export async function refuseIfByCard({ db }: CardDeps, thing: "payment" | "refund", id: string) {
  const isLinked =
    thing === "payment"
      ? eq(cardCharges.payment_id, id)
      : sql`customer_id = (select customer_id from refunds where id = ${id})
          and exists (select 1 from json_each(${cardCharges.refunds}) where value->>'refund_id' = ${id})`;
  if (!(await db.select({ id: cardCharges.id }).from(cardCharges).where(isLinked).get())) return;
  const detail =
    thing === "payment"
      ? "This was paid by card. To give it back, refund it to the card."
      : "This refund goes to a card. If it fails there, it is reversed by itself.";
  throw new Problem(409, "made_by_card", detail);
}

import type { InvoiceRow } from "../../store/ledger-schema.ts";
import { percentOf, sumOf } from "../arithmetic.ts";
import { type Books, emit } from "../books.ts";
import { byDate, earliest } from "../calendar.ts";
import { fineDay, finedAt, isInTime } from "../dunning.ts";
import { finesEnabledAt } from "../in-force.ts";
import { type Allocation, allocate, postAllocation } from "./allocation.ts";
import { bringTo, issueInvoice } from "./documents.ts";
import { aboutInvoice, isCancelled } from "./ledger.ts";

/** What was owed and had not reached the bank before the fine's day. A write-off does not make it less late. */
function lateAmount(invoice: InvoiceRow, allocation: Allocation): number {
  if (isCancelled(invoice)) return 0;
  const paid = sumOf([...(allocation.get(invoice) ?? [])], ([{ received_on }, amount]) =>
    isInTime(invoice, received_on) ? amount : 0,
  );
  const late = invoice.total - invoice.credited - paid;
  return paid > 0 && late <= invoice.tolerance ? 0 : late;
}

/** Brings an invoice's fines to what it deserves, and says whether that took a document. */
function assess(books: Books, invoice: InvoiceRow, fines: InvoiceRow[], allocation: Allocation): boolean {
  const late = lateAmount(invoice, allocation);
  if (!invoice.fine) {
    const at = late > 0 ? finedAt(books, invoice) : Infinity;
    if (at > books.customer.as_of) return false;
    invoice.fine = { on: fineDay(invoice), percent: finesEnabledAt(books, at) ? invoice.terms.fine_percent : 0 };
  }
  const { on, percent } = invoice.fine;
  const posted = books.movements.length;
  const reason = "Less was unpaid on the fine's day than it was worked out on.";
  const amount = bringTo(books, fines, percentOf(late, percent), reason);
  if (amount > 0 && invoice.written_off === 0) {
    const rest = fines.length > 0 ? ", less what is fined already" : "";
    const description = `Late fine: ${percent}% of the unpaid balance that was due on ${invoice.due_on}${rest}`;
    const fine = issueInvoice(books, {
      subscription_id: invoice.subscription_id,
      kind: "fine",
      blocks: false,
      fine_for: invoice.id,
      lines: [{ kind: "fine", description, amount }],
      owed_from: on,
    });
    emit(books, "invoice.fine_applied", { ...aboutInvoice(invoice), fine_id: fine.id, amount });
  }
  return books.movements.length > posted;
}

/**
 * Assesses invoices in order, and says whether any fine changed. A changed fine can move later money, so this stops
 * where `allocation` may no longer hold: at a debt that comes after that fine, or for which its day is in time.
 */
function assessInOrder(books: Books, finable: InvoiceRow[], allocation: Allocation): boolean {
  const fines = Map.groupBy(books.invoices, ({ fine_for }) => fine_for);
  let changedOn: string | undefined;
  for (const invoice of finable) {
    if (changedOn && (invoice.owed_from > changedOn || isInTime(invoice, changedOn))) break;
    const own = fines.get(invoice.id) ?? [];
    if (!assess(books, invoice, own, allocation)) continue;
    const day = fineDay(invoice);
    changedOn = earliest(changedOn ?? day, day, ...own.map(({ owed_from }) => owed_from));
  }
  return changedOn !== undefined;
}

/** Puts all money where it belongs, and every fine at what it should be. */
export function reconcile(books: Books) {
  const finable = books.invoices.filter(({ blocks }) => blocks).sort(byDate(({ owed_from }) => owed_from));
  for (;;) {
    const allocation = allocate(books);
    if (!assessInOrder(books, finable, allocation)) return postAllocation(books, allocation);
  }
}

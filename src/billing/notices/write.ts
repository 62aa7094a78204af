import { inArray } from "drizzle-orm";
import type { Attachment } from "../../email/letter.ts";
import type { EmailDeps } from "../../email/provider.ts";
import { sendEmails, type Writer } from "../../email/send.ts";
import { mintPortalLink } from "../../identity/links.ts";
import { batch, listOf, type Statement } from "../../platform/db/d1.ts";
import { howToPay } from "../bank/how-to-pay.ts";
import { cardCharges } from "../cards/schema.ts";
import { openBooks } from "../core/books.ts";
import type { BillingDeps } from "../deps.ts";
import { invoicePdf } from "../documents/pdfs.ts";
import { invoices, payments } from "../store/ledger-schema.ts";
import { type Loaded, loadAccounts } from "../store/load.ts";
import { customers, slips } from "../store/schema.ts";
import type { NoticeKind } from "./choose.ts";
import { LETTERS, nameOf } from "./letters.ts";
import { selectClaims } from "./outlook.ts";

/** A catch-up can issue many invoices at once. The email lists them all, and carries the latest few. */
const MAX_ATTACHMENTS = 3;

const pdfOf = (deps: BillingDeps, id: string, name: string): Attachment => ({
  name,
  async read() {
    const { filename, bytes } = await invoicePdf(deps, id);
    return { filename, type: "application/pdf", content: bytes };
  },
});

/** Longer than it takes an invoice to go from issued to suspended, on the default terms. Each reminder has a new one. */
const PAY_LINK_SECONDS = 30 * 86_400;

/** By customer, for those who owe. An email is often forwarded, so its link can only show the debt and pay it. */
async function payLinks(deps: BillingDeps, accounts: Loaded[]) {
  const { BILLING_URL: origin } = deps.settings;
  const owing = accounts.map(({ account }) => account.customer).filter(({ balance, email }) => balance > 0 && email);
  const links = new Map<string, URL>();
  const statements: Statement[] = [];
  for (const { id, app_id, external_ref } of origin ? owing : []) {
    const wanted = { external_ref, pages: ["pay" as const], expires_in_seconds: PAY_LINK_SECONDS };
    const minted = await mintPortalLink(deps, app_id, wanted, origin ?? "");
    links.set(id, new URL(minted.answer.url));
    statements.push(...minted.statements);
  }
  if (statements.length > 0) await batch(deps.db, statements);
  return links;
}

/**
 * Writes each email from the account as it is now, and never from the event that called for it. Only one that is about
 * to go is `linked`, so looking at an email opens nothing.
 */
export const noticeWriter =
  (deps: BillingDeps & EmailDeps, { linked = false } = {}): Writer =>
  async (page) => {
    const { db, settings } = deps;
    const owners = page.map(({ owner_id }) => owner_id);
    const accounts = await loadAccounts(deps, { customers: inArray(customers.id, listOf(owners)) });
    const links = await payLinks(deps, linked ? accounts : []);
    const ids = listOf(page.flatMap(({ about }) => about));
    const [invoiceRows, paymentRows, slipRows, chargeRows, claims] = await db.batch([
      db.select().from(invoices).where(inArray(invoices.id, ids)),
      db.select().from(payments).where(inArray(payments.id, ids)),
      db.select().from(slips).where(inArray(slips.id, ids)),
      db.select().from(cardCharges).where(inArray(cardCharges.invoice_id, ids)),
      selectClaims(deps, owners),
    ]);

    return async ({ owner_id, kind, about }) => {
      const loaded = accounts.find(({ account }) => account.customer.id === owner_id);
      if (!loaded?.account.customer.email) return { action: "skip", why: "The customer has no email address." };
      const books = openBooks(loaded.account, loaded.context);
      const { name, currency, due_at } = books.customer;
      if (due_at !== null && due_at <= deps.now()) return { action: "wait", why: "The account is not up to date." };

      const own = <Row extends { id: string; seq: number }>(rows: Row[]) =>
        rows.filter(({ id }) => about.includes(id)).sort((a, b) => a.seq - b.seq);
      const notice = LETTERS[kind as NoticeKind]({
        books,
        howToPay: await howToPay(deps, owner_id, currency ?? settings.DEFAULT_CURRENCY),
        claimed: claims.find(({ customer_id }) => customer_id === owner_id)?.claimed ?? 0,
        invoices: own(invoiceRows),
        payments: own(paymentRows),
        slips: own(slipRows),
        charges: chargeRows.filter(({ invoice_id }) => about.includes(invoice_id ?? "")),
      });
      if ("skip" in notice) return { action: "skip", why: notice.skip };

      const seller = settings.EMAIL_FROM_NAME ?? settings.SELLER_NAME;
      const link = links.get(owner_id);
      const toPay = link
        ? ["See what is owed, pay, or upload your transfer slip here, for the next 30 days:", link]
        : [];
      const letter = {
        subject: notice.subject,
        blocks: [`Hello ${name},`, ...notice.blocks, ...toPay, ...(seller ? [seller] : [])],
        attachments: (notice.enclose ?? [])
          .slice(-MAX_ATTACHMENTS)
          .map((invoice) => pdfOf(deps, invoice.id, nameOf(invoice))),
      };
      const to = loaded.account.customer.email;
      if (books.app.sandbox) return { action: "preview", to, letter, why: "A sandbox app mails nobody." };
      return { action: "send", to, letter };
    };
  };

export function sendNotices(deps: BillingDeps & EmailDeps) {
  const { EMAIL_FROM_NAME = deps.settings.SELLER_NAME } = deps.settings;
  return sendEmails({ ...deps, settings: { ...deps.settings, EMAIL_FROM_NAME } }, noticeWriter(deps, { linked: true }));
}

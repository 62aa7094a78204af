import type { Block } from "../../email/letter.ts";
import { INVOICE_NAMES, isSale } from "../../sdk/contract/books/invoices.ts";
import { formatReference, type HowToPay } from "../../sdk/contract/books/payments.ts";
import { formatMoney } from "../../sdk/contract/money.ts";
import type { ChargeRow } from "../cards/schema.ts";
import { sumOf } from "../core/arithmetic.ts";
import { type Books, liveSubscription, openBooks, today } from "../core/books.ts";
import { addDays } from "../core/calendar.ts";
import { chased } from "../core/dunning.ts";
import { isCancelled, printedNumber } from "../core/money/ledger.ts";
import { nextInvoice } from "../core/periods/periods.ts";
import { openOf, pauseOf } from "../position/forecast.ts";
import type { InvoiceRow, PaymentRow } from "../store/ledger-schema.ts";
import type { SlipRow } from "../store/schema.ts";
import type { NoticeKind } from "./choose.ts";
import { day, money, outlook } from "./outlook.ts";

type Invoice = Omit<InvoiceRow, "terms">;

/** The account as it stands just before the email goes, and the rows that the email is about. */
export interface Facts {
  books: Books;
  howToPay: HowToPay;
  /** The sum of the slips that wait for review. */
  claimed: number;
  invoices: Invoice[];
  payments: PaymentRow[];
  slips: SlipRow[];
  /** Of a saved card, for those invoices. */
  charges: ChargeRow[];
}

/** The words, and the invoices to attach; or why there is nothing to say any more. */
type Notice = { subject: string; blocks: Block[]; enclose?: Invoice[] } | { skip: string };

export const nameOf = (invoice: Invoice) => `${INVOICE_NAMES[invoice.kind]} ${printedNumber(invoice)}`;
const when = (condition: unknown, ...blocks: Block[]) => (condition ? blocks : []);

function whatIsDue(books: Books, invoice: Invoice): string {
  const { status, total, balance, due_on } = invoice;
  if (status !== "open") return `${money(books, total)}, ${status === "paid" ? "paid" : "nothing to pay"}`;
  const amount = balance === total ? money(books, total) : `${money(books, balance)} left of ${money(books, total)}`;
  return `${amount}, ${due_on < today(books) ? "was due" : "due"} ${day(due_on)}`;
}

const listed = (books: Books, invoices: Invoice[]): Block =>
  Object.fromEntries(invoices.map((invoice) => [nameOf(invoice), whatIsDue(books, invoice)]));

function payBy({ howToPay: { bank, reference } }: Facts): Block[] {
  const account = bank && { Bank: bank.name, "Account name": bank.account_name, "Account number": bank.account_number };
  return [
    "When you pay by bank transfer, please quote the reference.",
    { ...account, Reference: formatReference(reference) },
  ];
}

function whatIsOwed(facts: Facts): Block[] {
  const { books, claimed } = facts;
  const { balance } = books.customer;
  if (balance === 0) return ["You have nothing to pay."];
  const byCard = sumOf(facts.charges, ({ status, amount }) =>
    status === "pending" || status === "capturing" ? amount : 0,
  );
  if (byCard >= balance) return [`We will charge ${money(books, balance)} to your saved card. You need do nothing.`];
  const { slips, warnings } = outlook(books, claimed);
  return [
    `In all, you have ${money(books, balance)} to pay.`,
    ...when(byCard > 0, `We will charge ${money(books, byCard)} of that to your saved card.`),
    ...when(
      facts.charges.some(({ status }) => status === "failed"),
      "We could not charge your saved card, and will not try it again for this invoice.",
    ),
    ...slips,
    ...warnings,
    ...when(claimed < balance, ...payBy(facts)),
  ];
}

export const LETTERS: Record<NoticeKind, (facts: Facts) => Notice> = {
  invoice(facts) {
    const invoices = facts.invoices.filter((invoice) => !isCancelled(invoice));
    const [first] = invoices;
    if (!first) return { skip: "The invoice has been cancelled." };
    const isOne = invoices.length === 1;
    return {
      subject: isOne ? `${nameOf(first)}: ${whatIsDue(facts.books, first)}` : `${invoices.length} new invoices`,
      blocks: [
        ...when(invoices.some(isSale), isOne ? "Here is your invoice." : "Here are your invoices."),
        listed(facts.books, invoices),
        ...invoices.flatMap(({ kind, lines }) =>
          when(kind === "fine" || !isSale({ kind }), `${lines[0]?.description}.`),
        ),
        ...whatIsOwed(facts),
      ],
      enclose: invoices,
    };
  },

  reminder(facts) {
    const { books } = facts;
    const oldest = chased(books).find(({ id }) => facts.invoices.some((invoice) => invoice.id === id));
    if (!oldest) return { skip: "The invoice has been settled." };
    if (facts.claimed >= books.customer.chased) return { skip: "A slip for the whole amount is waiting for review." };
    if (!books.app.reminders_enabled) return { skip: "Reminders have been switched off." };
    return {
      subject: `Reminder: ${nameOf(oldest)}, ${whatIsDue(books, oldest)}`,
      blocks: ["This is a reminder of what is unpaid.", listed(books, openOf(books)), ...whatIsOwed(facts)],
    };
  },

  suspension(facts) {
    const { books } = facts;
    if (books.customer.status !== "suspended" || books.customer.allowed) return { skip: "The account is not paused." };
    const toPay = money(books, pauseOf(books)?.to_pay ?? books.customer.balance);
    return {
      subject: "Your account is paused",
      blocks: [
        `Your account is paused because an invoice is overdue. It opens again once ${toPay} is paid.`,
        listed(books, openOf(books)),
        ...whatIsOwed(facts),
      ],
    };
  },

  receipt(facts) {
    const { books } = facts;
    const payments = facts.payments.filter(({ reversed_at }) => reversed_at === null);
    if (payments.length === 0) return { skip: "The payment has been reversed." };
    const total = money(
      books,
      sumOf(payments, ({ amount }) => amount),
    );
    const { credit } = books.customer;
    return {
      subject: `Receipt for ${total}`,
      blocks: [
        "Thank you. We have received your payment.",
        ...payments.map(({ amount, received_on, reference }) => ({
          Amount: money(books, amount),
          Received: day(received_on),
          "Payment reference": reference,
        })),
        ...when(credit > 0, `You have ${money(books, credit)} in credit, which goes towards your next invoice.`),
        ...whatIsOwed(facts),
      ],
    };
  },

  slip_rejected: (facts) => ({
    subject: "We could not accept your transfer slip",
    blocks: [
      "We could not accept your transfer slip, so it has not been counted as a payment.",
      ...facts.slips.map(({ amount, currency, reason }) => ({
        Amount: formatMoney(amount, currency),
        Reason: reason ?? "",
      })),
      ...whatIsOwed(facts),
    ],
  }),

  trial_ending({ books }) {
    const subscription = liveSubscription(books);
    const plan = books.plans.find(({ code }) => code === subscription?.plan);
    if (!subscription || !plan || subscription.rate) return { skip: "The trial is over." };
    if (subscription.cancel_at_period_end) return { skip: "The customer has cancelled." };
    const first = nextInvoice(openBooks(books, books));
    return {
      subject: `Your trial ends on ${day(addDays(subscription.period_end, -1))}`,
      blocks: [
        `Your trial is nearly over. Unless you cancel, your first invoice comes on ${day(subscription.period_end)}.`,
        { Plan: `${plan.name}, billed each ${plan.interval}`, "First invoice": money(books, first?.total ?? 0) },
      ],
    };
  },
};

import { invalidField } from "../../../platform/http/problem.ts";
import { type Books, scopeOf, today } from "../books.ts";
import { addDays, dateAt } from "../calendar.ts";

/** Someone may pay a while before they are entered. Any earlier, and the date is a typing mistake. */
export const MAX_DAYS_BEFORE_CUSTOMER = 90;

/** A bank reference without what differs between two copies of it: case, spacing, kinds of dash and the invisible. */
export const foldReference = (reference: string) =>
  reference
    .normalize("NFKC")
    .toUpperCase()
    .replaceAll(/[\s\p{Default_Ignorable_Code_Point}]/gu, "")
    .replaceAll(/[\u2010-\u2015\u2212]/g, "-");

/** The columns that put a transfer, in or out, on record under its reference. */
export function onRecord(books: Books, reference: string) {
  const folded = foldReference(reference);
  if (!folded) throw invalidField("reference", "Must have something visible in it");
  return { reference, reference_key: `${scopeOf(books)} ${folded}`, reversed_at: null, reversal_reason: null };
}

const firstBankDay = ({ customer, rules }: Books) =>
  addDays(dateAt(customer.created_at, rules.TIME_ZONE), -MAX_DAYS_BEFORE_CUSTOMER);

export const isBankDay = (books: Books, day: string) => day >= firstBankDay(books) && day <= today(books);

export function checkBankDay(books: Books, field: string, day: string) {
  if (day > today(books)) throw invalidField(field, `Cannot be after today, ${today(books)}`);
  const first = firstBankDay(books);
  if (day >= first) return;
  throw invalidField(
    field,
    `Cannot be before ${first}, which is ${MAX_DAYS_BEFORE_CUSTOMER} days before the customer was created`,
  );
}

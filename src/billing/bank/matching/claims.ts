import { dateAt } from "../../core/calendar.ts";
import { foldReference } from "../../core/money/references.ts";
import { quotedIn } from "../reference.ts";
import type { TransferRow } from "../schema.ts";
import {
  DAYS_TO_BOOK,
  DAYS_TO_TELL,
  type Evidence,
  type KnownPayment,
  NEAR_DAYS,
  type SentRefund,
  type WaitingSlip,
} from "./evidence.ts";
import { daysFrom, isCommonplace } from "./keys.ts";

// The questions that matching, a person's match and the suggestions all ask of the evidence.

/** A payment typed this long after its line may still have been given the day of typing. */
const DAYS_TO_TYPE = 31;

/** Whether money that came in on a day, with these bank keys, may be a refund coming back. */
export function mayBeReturn({ sent_on, reference }: SentRefund, day: string, keys: string[]) {
  const key = foldReference(reference);
  return sent_on <= day && (daysFrom(sent_on, day) <= NEAR_DAYS || (keys.includes(key) && !isCommonplace(key)));
}

/** Whether money that went out on a day may be a refund, whose own day may be that of its typing. */
export const mayBeRefund = (sent_on: string, day: string) =>
  daysFrom(sent_on, day) <= NEAR_DAYS && daysFrom(day, sent_on) <= DAYS_TO_TELL;

const keysOf = (line: TransferRow, { keys }: Evidence) => keys.get(line.id) ?? [];
const isFree = (payment: KnownPayment, { taken }: Evidence) => payment.transfer_id === null && !taken.has(payment.id);
export const isBankId = ({ bank_id }: TransferRow, key: string) => bank_id !== null && foldReference(bank_id) === key;
export const namesOneLine = (line: TransferRow, key: string) => isBankId(line, key) || !isCommonplace(key);
export const isSameSum = (line: TransferRow, { amount, currency }: KnownPayment | WaitingSlip) =>
  amount === line.amount && currency === line.currency;

export const quotedCustomers = (line: TransferRow, evidence: Evidence) =>
  quotedIn(line.folded).flatMap((seq) => evidence.customersBySeq.get(seq) ?? []);

export const claimingSlips = (line: TransferRow, evidence: Evidence) =>
  keysOf(line, evidence)
    .filter((key) => evidence.slipsByKey.has(key) && namesOneLine(line, key))
    .flatMap((key) => evidence.slipsByKey.get(key) ?? [])
    .filter((slip) => isSameSum(line, slip) && !evidence.taken.has(slip.id));

/** Payments typed under one of the line's references. A payer may write the same words every month, so days count. */
export const recordedUnder = (line: TransferRow, evidence: Evidence) =>
  keysOf(line, evidence)
    .flatMap((key) => evidence.paymentsByKey.get(key) ?? [])
    .filter((payment) => {
      const later = daysFrom(line.received_on, payment.received_on);
      return (
        isFree(payment, evidence) && (isBankId(line, payment.key) || (later >= -NEAR_DAYS && later <= DAYS_TO_TYPE))
      );
    });

/**
 * A customer's payments that may be this money under another reference: `typed` by a person, or made of another line
 * that this one may have `repeated`. It may also be a refund that has `returned`, and was reversed for that.
 */
export function lookalikes(
  line: TransferRow,
  customerId: string,
  amount: number,
  evidence: Evidence,
  timeZone: string,
) {
  const alike = evidence.paymentsOf.get(`${customerId} ${amount}`) ?? [];
  const later = ({ received_on }: KnownPayment) => daysFrom(line.received_on, received_on);
  // Where nobody gave a payment its day, that is the day of the typing or of the slip, and only near the bank's.
  const isVague = ({ slip_id, received_on, created_at }: KnownPayment) =>
    slip_id !== null || received_on === dateAt(created_at, timeZone);
  const isWithin = (payment: KnownPayment, days: number) => later(payment) >= -DAYS_TO_BOOK && later(payment) <= days;
  function mayRepeat(payment: KnownPayment) {
    if (later(payment) === 0) return line.maybe_repeat || payment.maybe_repeat;
    if (isBankId(line, payment.key)) return isWithin(payment, NEAR_DAYS);
    return payment.source !== line.source && isWithin(payment, DAYS_TO_BOOK);
  }
  const [typed] = alike
    .filter((it) => isFree(it, evidence) && isWithin(it, isVague(it) ? DAYS_TO_TELL : DAYS_TO_BOOK))
    .sort((a, b) => Math.abs(later(a)) - Math.abs(later(b)));
  const isOfAnotherLine = ({ transfer_id }: KnownPayment) => transfer_id !== null && transfer_id !== line.id;
  // A file that is cut short in an amount gives the right id with the wrong sum.
  const underItsId = evidence.paymentsByKey.get(foldReference(line.bank_id ?? ""));
  const misread = underItsId?.customer_id === customerId && later(underItsId) === 0 ? [underItsId] : [];
  const refunds = evidence.reversedRefundsOf.get(`${customerId} ${amount}`);
  return {
    typed,
    repeated: [...alike.filter(mayRepeat), ...misread].find(isOfAnotherLine),
    returned: refunds?.find((refund) => mayBeReturn(refund, line.received_on, keysOf(line, evidence))),
  };
}

/** The customer's slip for this money, which would otherwise be approved as more money. */
export function slipFor(line: TransferRow, customerId: string, amount: number, evidence: Evidence, timeZone: string) {
  const own = (evidence.slipsOf.get(customerId) ?? []).filter(
    (it) => it.amount === amount && !evidence.taken.has(it.id),
  );
  const isNear = (at: number) => Math.abs(daysFrom(line.received_on, dateAt(at, timeZone))) <= NEAR_DAYS;
  return (
    own.find(({ key }) => key !== null && keysOf(line, evidence).includes(key)) ??
    own.find(({ key, created_at }) => (key === null || line.bank_id === null) && isNear(created_at))
  );
}

/** The reference to record a line under: the bank's where that is free, and otherwise the transfer's own id. */
export function referenceFor(line: TransferRow, evidence: Evidence, onSlip?: string | null): string {
  const isUsable = (reference: string) => {
    const key = foldReference(reference);
    const isUsed = evidence.paymentsByKey.has(key) || evidence.taken.has(key);
    return keysOf(line, evidence).includes(key) && key !== "" && !isUsed && quotedIn(key).length === 0;
  };
  const own = line.remaining === line.amount ? line.id : `${line.id}/${line.version}`;
  return [line.bank_id ?? [], onSlip ?? [], line.refs].flat().find(isUsable) ?? own;
}

import * as z from "zod";
import { NewCustomer } from "../../sdk/contract/accounts/customers.ts";
import { ExternalRef } from "../../sdk/contract/common.ts";
import { currencyDecimals, formatMoney, MAX_AMOUNT } from "../../sdk/contract/money.ts";
import type { Plan } from "../../sdk/contract/pricing/plans.ts";
import { DECIMAL_MARKS, type DecimalMark, minorUnits, splitAmount } from "../../tables/amounts.ts";
import type { DateOrder } from "../../tables/dates.ts";
import { DAY_MS } from "../wait.ts";
import { hiddenAnchor } from "./anchor.ts";
import {
  amountReader,
  dateReader,
  RowFault,
  readCount,
  readId,
  readStatus,
  readYesOrNo,
  refuse,
  SPREADSHEET_ERROR,
  type Status,
  shiftDate,
  spellId,
} from "./cells.ts";
import { pairsOf } from "./columns.ts";
import type { Needed, Row } from "./sheet.ts";

export interface Defaults {
  plan?: string;
  paidThrough?: string;
  dateOrder?: DateOrder;
  decimalMark?: DecimalMark;
  /** Each is `text=code`. */
  mapPlan?: string[];
  lacks?: Needed[];
  correct?: boolean;
}

export interface Catalogue {
  plans: Plan[];
  coupons: { code: string; currency?: string | null }[];
  today: string;
}

/** A row, understood. */
export interface Newcomer {
  customer: ReturnType<typeof NewCustomer.parse>;
  status: Status;
  /** Without a `trial_end`, it is the plan's trial. */
  isTrial?: boolean;
  /** The first day after a trial that began elsewhere. */
  trial_end?: string;
  /** Below 0, it is credit. It is undefined where its cells are empty. */
  balance?: number;
  currency?: string;
  /** Where the row's price is not the plan's. */
  repriced?: string;
  /** The day on which it is to end, where a renewal comes before that. */
  endsLater?: string;
  /** Its `name` only stands in for one. */
  isNameless?: boolean;
  /** It says nothing of a subscription. */
  isUnlisted?: boolean;
}
/** `isLast` where no other row speaks for the customer, who should then have no subscription. */
export type Ended = { ended: true; isLast?: boolean } & Pick<Newcomer, "balance" | "isUnlisted">;
type Verdict = Newcomer | { error: string } | { duplicate: true } | Ended;
export type Checked = { row: number; external_ref: string | null } & Verdict;

export const NO_PLAN = "It has no plan. Fill it in, or pass --plan.";

/** A correction may give a quantity, say, without a plan. */
const CustomerFields = z.object(NewCustomer.shape);

/** Billing refuses more, and a dry run should say so too. */
const MAX_PREPAID_DAYS = 3650;

const oneLine = (parts: (string | undefined)[], between: string) =>
  parts
    .flatMap((part) => part?.split(/,?\s*[\r\n]\s*/) ?? [])
    .join(between)
    .replaceAll("\t", " ") || undefined;

function findPlan(plans: Plan[], text: string): Plan | undefined {
  const alike = plans.filter(({ code, name }) => [code, name].some((it) => it.toLowerCase() === text.toLowerCase()));
  return plans.find(({ code }) => code === text) ?? (alike.length === 1 ? alike[0] : undefined);
}

/** A file may give the price of one unit or of them all, with or without tax. Tiers have no one price to compare. */
function repricing({ amount: price }: Row, plan: Plan, quantity = 1): string | undefined {
  const figure = splitAmount(price ?? "")?.figure;
  if (!figure || plan.pricing === "graduated" || plan.pricing === "volume") return undefined;
  const { code, amount, tax_percent, currency } = plan;
  const ours = [amount, amount * quantity].flatMap((net) => [net, Math.round(net * (1 + tax_percent / 100))]);
  const theirs = DECIMAL_MARKS.flatMap((mark) => minorUnits(figure, mark, currencyDecimals(currency)) ?? []);
  if (theirs.some((each) => ours.includes(each))) return undefined;
  return `Its price was ${price}, and the plan "${code}" costs ${formatMoney(amount, currency)}. To keep a price, give it a plan of its own.`;
}

function statusOf(row: Row): Status {
  const status = readStatus(row.status);
  if (readYesOrNo("canceled", row.canceled) || readYesOrNo("active", row.active) === false) return "ended";
  const isLeaving =
    readYesOrNo("cancel_at_period_end", row.cancel_at_period_end) ||
    readYesOrNo("auto_renew", row.auto_renew) === false;
  return status !== "ended" && isLeaving ? "leaving" : status;
}

const nameOf = (row: Row) => oneLine(row.name ? [row.name] : [row.first_name, row.last_name], " ");

/** Makes the reader of one file's rows. It throws a `RowFault` for a row that cannot be brought over. */
function rowReader(rows: Row[], { plans, coupons, today }: Catalogue, defaults: Defaults) {
  const daysUntil = (date: string) => Math.round((Date.parse(date) - Date.parse(today)) / DAY_MS);
  const dates = rows.flatMap((row) =>
    [row.paid_through ?? row.renews_on, row.trial_end, row.cancel_at].filter((it) => it !== undefined),
  );
  const readDate = dateReader(dates, defaults.dateOrder);
  const readAmount = amountReader(
    rows.flatMap((row) => [row.balance, row.credit].filter((it) => it !== undefined)),
    defaults.decimalMark,
  );
  const { lacks = [] } = defaults;
  const renamed = new Map(pairsOf("--map-plan", defaults.mapPlan));
  const planOf = (text = defaults.plan) => (text ? findPlan(plans, renamed.get(text) ?? text) : undefined);

  function requirePlan({ plan: text = defaults.plan, interval, currency }: Row): Plan {
    if (!text) refuse(NO_PLAN);
    const codes = plans.map(({ code }) => code).join(", ");
    const plan =
      planOf(text) ?? refuse(`There is no plan "${text}". Pass --map-plan "${text}=<code>". The plans are: ${codes}.`);
    if (currency && currency.toUpperCase() !== plan.currency) {
      refuse(`It is in ${currency}, and the plan "${plan.code}" in ${plan.currency}.`);
    }
    // Stripe writes a quarter as three of the interval "month".
    const words = { month: /^month/i, quarter: /^(?:quarter|month)/i, year: /^(?:year|annual)/i }[plan.interval];
    if (interval && !words.test(interval.replace(/^(?:every|per|1) /i, "")))
      refuse(`Its interval is ${interval}, and the plan "${plan.code}" is by the ${plan.interval}.`);
    return plan;
  }

  /** The last day that is paid for or on trial. Without one, the plan's trial applies. */
  function timeOf({ paid_through, renews_on, trial_end, status }: Row): { lastDay?: string; isTrial: boolean } {
    const saysTrial = readStatus(status) === "trial";
    const trialEnd = trial_end && readDate(trial_end);
    const isInTrial = saysTrial || (!!trialEnd && trialEnd > today);
    const text = paid_through ?? renews_on ?? (isInTrial ? "trial" : defaults.paidThrough);
    if (!text && lacks.includes("paid_through")) return { isTrial: false };
    if (!text) refuse('It has no paid_through. Give a date or the word "trial", or pass --paid-through.');
    if (text.toLowerCase() === "trial") return { lastDay: trialEnd && shiftDate(trialEnd, -1), isTrial: true };
    const lastDay = shiftDate(readDate(text), !paid_through && renews_on ? -1 : 0);
    if (daysUntil(lastDay) > MAX_PREPAID_DAYS) refuse(`${lastDay} is more than ten years away.`);
    return { lastDay, isTrial: saysTrial };
  }

  function balanceOf(row: Row, currency?: string): number | undefined {
    if (!row.balance && !row.credit) return undefined;
    const [debt = 0, credit = 0] = [row.balance, row.credit].map((text) => (text ? readAmount(text, currency) : 0));
    if (credit < 0) refuse(`Its credit, "${row.credit}", is below 0. If that column has debts too, it is the balance.`);
    if (Math.abs(debt - credit) > MAX_AMOUNT) refuse(`The balance "${row.balance ?? row.credit}" is too large.`);
    return debt - credit;
  }

  function customerOf(row: Row, more: object) {
    const fields = {
      external_ref: readId(row.external_ref),
      name:
        nameOf(row) ??
        oneLine([row.alias], " ") ??
        (lacks.includes("name") ? readId(row.external_ref) : refuse("It has no name.")),
      email: row.email,
      address: oneLine([row.address, row.address_2, row.city, row.region, row.postcode, row.country], ", "),
      tax_number: row.tax_number,
      tax_exempt: readYesOrNo("tax_exempt", row.tax_exempt),
      terms_days: readCount("terms_days", row.terms_days),
      ...more,
    };
    const given = Object.entries(fields).filter(([, value]) => value !== undefined);
    const { data, error } = CustomerFields.safeParse(Object.fromEntries(given));
    return data ?? refuse(error.issues.map((it) => `${it.path.join(".")}: ${it.message}.`).join(" "));
  }

  function leaver(row: Row): Verdict {
    const currency = row.currency?.toUpperCase() ?? planOf(row.plan)?.currency;
    const balance = balanceOf(row, currency);
    const { isUnlisted } = row;
    if (!balance) return { ended: true, balance, isUnlisted };
    const customer = customerOf(row, { currency });
    return { customer, status: "ended", balance, currency, isNameless: !nameOf(row), isUnlisted };
  }

  return (row: Row): Verdict => {
    if (row.fault) refuse(row.fault);
    const broken = Object.entries(row).find(([, text]) => SPREADSHEET_ERROR.test(String(text)));
    if (broken) refuse(`Its ${broken[0]} is ${broken[1]}, an error of the spreadsheet's.`);
    const status = statusOf(row);
    if (status === "ended" || row.isUnlisted) return leaver(row);
    readId(row.external_ref);
    const namesNoPlan = lacks.includes("plan") || (defaults.correct && !row.plan && !defaults.plan);
    const plan = namesNoPlan ? undefined : requirePlan(row);
    const { lastDay, isTrial } = timeOf(row);
    const endsOn = row.cancel_at && readDate(row.cancel_at);
    const isLeaving = status === "leaving" || (!!endsOn && !!lastDay && endsOn <= shiftDate(lastDay, 1));
    if (isLeaving && lastDay && lastDay < today) return leaver(row);
    const coupon = coupons.find(({ code }) => code.toLowerCase() === row.coupon?.toLowerCase());
    if (plan && coupon?.currency && coupon.currency !== plan.currency) {
      refuse(`The coupon "${coupon.code}" is in ${coupon.currency}, and the plan "${plan.code}" in ${plan.currency}.`);
    }
    if (row.coupon && !coupon) {
      refuse(`There is no coupon "${row.coupon}". Create it first, or pass --ignore with the column's heading.`);
    }
    const trial_end = isTrial && lastDay && lastDay >= today ? shiftDate(lastDay, 1) : undefined;
    // A period that is over ends today, and the next is anchored there.
    const renewsOn = lastDay && !trial_end ? shiftDate(lastDay, 1) : "";
    const customer = customerOf(row, {
      plan: plan?.code,
      quantity: readCount("quantity", row.quantity),
      coupon: row.coupon,
      cancel_at_period_end: isLeaving || undefined,
      anchor_day:
        readCount("anchor_day", row.anchor_day) ??
        (renewsOn >= today ? hiddenAnchor(row, renewsOn, readDate) : undefined),
      ...(trial_end ? { trial_days: daysUntil(trial_end) } : { paid_through: lastDay }),
    });
    const currency = plan?.currency ?? row.currency?.toUpperCase();
    const repriced = plan && repricing(row, plan, customer.quantity);
    const [balance, endsLater] = [balanceOf(row, currency), isLeaving ? undefined : endsOn];
    const trial = { isTrial: isTrial && !customer.paid_through, trial_end };
    return { customer, status, ...trial, balance, currency, repriced, endsLater, isNameless: !nameOf(row) };
  };
}

/** Gives each row one verdict. Rows that disagree about one customer all fail, since nothing says which is right. */
export function checkRows(rows: Row[], catalogue: Catalogue, defaults: Defaults): Checked[] {
  const read = rowReader(rows, catalogue, defaults);
  function judge(row: Row): Verdict {
    try {
      return read(row);
    } catch (error) {
      if (error instanceof RowFault) return { error: error.message };
      throw error;
    }
  }
  const checked = rows.map((row) => {
    const verdict = judge(row);
    const external_ref =
      "customer" in verdict ? verdict.customer.external_ref : row.external_ref ? spellId(row.external_ref) : null;
    return {
      row: row.row,
      stripe_id: row.stripe_id,
      external_ref,
      verdict,
      said: JSON.stringify([verdict, row.stripe_id]),
    };
  });
  // Stripe lists a customer's ended subscriptions too. Anywhere else, a row that has ended disagrees with one that has not.
  const isHistory = ({ verdict, stripe_id }: (typeof checked)[number]) =>
    stripe_id && ("ended" in verdict || ("status" in verdict && verdict.status === "ended"));
  const byCustomer = Map.groupBy(checked, ({ external_ref }) => external_ref);
  const rivalries = new Map(
    [...byCustomer].map(([ref, all]) => {
      const current = all.filter((each) => !isHistory(each));
      const first = current[0] ?? all[0];
      return [ref, { first, rival: current.find(({ said }) => said !== first?.said) }];
    }),
  );
  return checked.map((each) => {
    const { row, external_ref, verdict, said } = each;
    const { first, rival } = rivalries.get(external_ref) ?? {};
    if ("ended" in verdict) {
      const isLast = first === each && !rival && ExternalRef.safeParse(external_ref).success;
      return { row, external_ref, ...verdict, isLast };
    }
    if (!("customer" in verdict) || (first === each && !rival)) return { row, external_ref, ...verdict };
    if (isHistory(each)) return { row, external_ref, ended: true };
    if (!rival) return { row, external_ref, duplicate: true };
    const other = said === first?.said ? rival : first;
    return { row, external_ref, error: `Row ${other?.row} says something else of the same customer.` };
  });
}

import { DoorbellError, paginate } from "../../sdk/client/index.ts";
import type { Customer } from "../../sdk/contract/accounts/customers.ts";
import { bringBalance } from "./balance.ts";
import type { Newcomer } from "./check.ts";
import { type Difference, type Run, retrying } from "./run.ts";
import { compareSubscription, subscribe } from "./subscription.ts";

export interface Result {
  outcome: "created" | "existing" | "corrected" | "duplicate" | "skipped" | "failed";
  message?: string;
}

function remarksOnNew({ today }: Run, { customer: { paid_through }, status, balance, repriced, endsLater }: Newcomer) {
  return [
    repriced,
    endsLater && `It is to end on ${endsLater}, which is after it renews. Cancel it here in its last period.`,
    paid_through &&
      paid_through < today &&
      `It is paid only through ${paid_through}, so its first invoice is issued now. No past day is billed.`,
    status === "owing" &&
      !balance &&
      "Its status says that it owes, but it has no balance, so no debt is brought over.",
  ];
}

const DETAILS = ["name", "email", "address", "tax_number", "terms_days", "tax_exempt"] as const;

/** Fills in the details that billing lacks, and gives the difference where it has others. */
async function fillIn(run: Run, found: Customer, { customer, isNameless }: Newcomer): Promise<Difference | undefined> {
  const update = (fields: (typeof DETAILS)[number][]) =>
    run.app.customers.update(found.external_ref, Object.fromEntries(fields.map((it) => [it, customer[it]])));
  const given = DETAILS.filter((field) => (field === "name" ? !isNameless : customer[field] !== undefined));
  const differing = given.filter((field) => customer[field] !== found[field]);
  // A subscriber may have chosen to have no email, or to pay tax.
  const isBlank = (field: (typeof DETAILS)[number]) =>
    field === "email" || field === "tax_exempt" ? !found.subscription && !found[field] : found[field] === null;
  const blank = differing.filter(isBlank);
  if (blank.length > 0 && !run.dryRun) await update(blank);
  // Names and addresses change all the time, so only what bears on an invoice's sum or day is worth a warning.
  const others = differing.filter((it) => !isBlank(it) && (run.correct || it === "terms_days" || it === "tax_exempt"));
  const says = others.map((field) => `its ${field} is ${found[field] ?? "empty"}`).join("; ");
  return says ? { says, mend: () => update(others) } : undefined;
}

async function find({ app }: Run, external_ref: string) {
  try {
    return { ...(await app.customers.get(external_ref)), created: false };
  } catch (error) {
    if (error instanceof DoorbellError && error.code === "customer_not_found") return undefined;
    throw error;
  }
}

/** Each step looks first, so a run that stopped between two of them is finished by the next. */
async function align(run: Run, found: Customer & { created: boolean }, newcomer: Newcomer): Promise<Result> {
  const { app, dryRun, correct } = run;
  const { plan, coupon } = newcomer.customer;
  // The estate may have made the customer already, with no subscription. That one is subscribed, as a new one is.
  const isNew = found.created || (!found.subscription && !!plan);
  const details = found.created ? undefined : await fillIn(run, found, newcomer);
  if (isNew && !dryRun) await subscribe(app, newcomer, found.subscription);
  const invoices = found.created
    ? []
    : await Array.fromAsync(paginate((page) => app.customers.invoices(found.external_ref, page)));
  const subscription = isNew ? undefined : await compareSubscription(run, found, newcomer, invoices);
  if (isNew && dryRun) run.countCoupon(coupon);
  const hasBalance = found.created ? newcomer.balance : (run.columns.balance ?? run.columns.credit);
  const differences = [
    details,
    subscription,
    hasBalance && (await bringBalance(run, found, newcomer, invoices)),
  ].filter((each) => !!each);

  const mended = correct ? differences.filter(({ mend }) => mend) : [];
  for (const { mend } of dryRun ? [] : mended) await mend?.();
  const left = differences.filter((each) => !mended.includes(each)).map(({ says }) => says);
  if (plan && !isNew && !found.allowed && mended.length === 0) {
    left.push(`its status is ${found.status}, so enforcement would block it`);
  }
  const remarks = [
    mended.length > 0 &&
      `It ${dryRun ? "would be" : "was"} corrected. As it stood: ${mended.map(({ says }) => says).join("; ")}.`,
    ...(isNew ? remarksOnNew(run, newcomer) : []),
    left.length > 0 && `It was in billing already, and this was left as it is: ${left.join("; ")}.`,
    !correct && differences.some(({ mend }) => mend) && "If the row is right, pass --correct.",
  ];
  const outcome = isNew ? "created" : mended.length > 0 ? "corrected" : "existing";
  return { outcome, message: remarks.filter(Boolean).join(" ") || undefined };
}

export async function bringOver(run: Run, newcomer: Newcomer): Promise<Result> {
  const { customer } = newcomer;
  const found = await (run.dryRun ? find(run, customer.external_ref) : run.app.customers.create(customer, retrying()));
  if (found) return align(run, found, newcomer);
  run.countCoupon(customer.coupon);
  return { outcome: "created", message: remarksOnNew(run, newcomer).filter(Boolean).join(" ") || undefined };
}

/** Someone who has left and owes nothing is skipped, but an earlier run may have subscribed them. */
export async function leaveOut(run: Run, external_ref: string): Promise<Result> {
  const found = await find(run, external_ref);
  const result = found && (await align(run, found, { customer: { external_ref, name: found.name }, status: "ended" }));
  return result?.message ? result : { outcome: "skipped" };
}

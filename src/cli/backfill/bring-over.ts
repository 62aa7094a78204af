import { paginate } from "../../sdk/client/index.ts";
import type { Customer } from "../../sdk/contract/accounts/customers.ts";
import { bringBalance } from "./balance.ts";
import { refuse } from "./cells.ts";
import { type Ended, type Newcomer, NO_PLAN } from "./check.ts";
import { mend } from "./mend.ts";
import { contrast, type Difference, findCustomer, type Run, retrying } from "./run.ts";
import { noColumnFor } from "./sheet.ts";
import { compareSubscription, subscribe } from "./subscription.ts";

export interface Result {
  outcome: "created" | "existing" | "corrected" | "duplicate" | "skipped" | "failed";
  message?: string;
}

const planOf = ({ plans }: Run, { customer }: Newcomer) => plans.find(({ code }) => code === customer.plan);

/** Whoever is on an archived plan stays there, so only a row that would subscribe someone fails. */
function refuseArchived(run: Run, newcomer: Newcomer) {
  const plan = planOf(run, newcomer);
  if (plan?.archived) refuse(`The plan "${plan.code}" is archived, and takes no new subscribers.`);
}

function remarksOnNew(run: Run, newcomer: Newcomer) {
  const { customer, status, isTrial, trial_end, balance, repriced, endsLater } = newcomer;
  const { paid_through } = customer;
  return [
    repriced,
    isTrial &&
      !trial_end &&
      planOf(run, newcomer)?.trial_days === 0 &&
      "Its plan has no trial, so its first invoice is issued now. For a trial, give it a trial_end.",
    endsLater && `It is to end on ${endsLater}, which is after it renews. Cancel it here in its last period.`,
    paid_through &&
      paid_through < run.today &&
      `It is paid only through ${paid_through}, so its first invoice is issued now. No past day is billed.`,
    status === "owing" &&
      !balance &&
      "Its status says that it owes, but it has no balance, so no debt is brought over.",
  ];
}

const DETAILS = ["name", "email", "address", "tax_number", "terms_days", "tax_exempt"] as const;

/** Fills in the details that billing lacks, and gives the difference where it has others. */
async function fillIn(run: Run, found: Customer, { customer, isNameless }: Newcomer): Promise<Difference | undefined> {
  const pick = (fields: (typeof DETAILS)[number][]) => Object.fromEntries(fields.map((it) => [it, customer[it]]));
  const given = DETAILS.filter((field) => (field === "name" ? !isNameless : customer[field] !== undefined));
  const differing = given.filter((field) => customer[field] !== found[field]);
  // A subscriber may have chosen to have no email, or to pay tax.
  const isBlank = (field: (typeof DETAILS)[number]) =>
    field === "email" || field === "tax_exempt" ? !found.subscription && !found[field] : found[field] === null;
  const blank = run.correct && found.subscription ? [] : differing.filter(isBlank);
  if (blank.length > 0 && !run.dryRun) await run.app.customers.update(found.external_ref, pick(blank));
  // Names and addresses change all the time, so only what bears on an invoice's sum or day is worth a warning.
  const others = differing.filter(
    (it) => !blank.includes(it) && (run.correct || it === "terms_days" || it === "tax_exempt"),
  );
  const says = others.map((field) => contrast(field, found[field], customer[field])).join("; ");
  return says ? { says, mend: { details: pick(others) } } : undefined;
}

/** Each step looks first, so a run that stopped between two of them is finished by the next. */
async function align(run: Run, found: Customer & { created: boolean }, newcomer: Newcomer): Promise<Result> {
  const { app, dryRun } = run;
  const { plan, coupon } = newcomer.customer;
  // The estate may have made the customer already, with no subscription. That one is subscribed, as a new one is.
  const isNew = found.created || (!found.subscription && !!plan && !run.lacks.includes("paid_through"));
  if (newcomer.currency && found.currency && newcomer.currency !== found.currency) {
    const message = `It is in ${newcomer.currency}, and pays in ${found.currency} here, which cannot change. It was left as it is.`;
    return { outcome: isNew || run.correct ? "failed" : "existing", message };
  }
  if (isNew) refuseArchived(run, newcomer);
  const details = found.created ? undefined : await fillIn(run, found, newcomer);
  if (isNew && !dryRun) await subscribe(app, newcomer, found.subscription);
  if (isNew && dryRun) run.countCoupon(coupon);
  const invoices = found.created
    ? []
    : await Array.fromAsync(paginate((page) => app.customers.invoices(found.external_ref, page)));
  const hasBalance = found.created ? newcomer.balance : (run.columns.balance ?? run.columns.credit);
  const differences = [
    details,
    ...(isNew ? [] : compareSubscription(run, found, newcomer, invoices)),
    hasBalance && (await bringBalance(run, found, newcomer, invoices)),
  ].filter((each) => !!each);

  const { done, left } = run.correct ? await mend(run, found, differences) : { done: undefined, left: differences };
  const notes = left.map(({ says }) => says);
  if (plan && !isNew && !found.allowed && !done) {
    notes.push(`its status is ${found.status}, so enforcement would block it`);
  }
  const remarks = [
    done,
    ...(isNew ? remarksOnNew(run, newcomer) : []),
    notes.length > 0 && `It was in billing already, and this was left as it is: ${notes.join("; ")}.`,
    left.some((each) => each.mend) && "If the row is right, pass --correct.",
  ];
  const outcome = isNew ? "created" : done ? "corrected" : "existing";
  return { outcome, message: remarks.filter(Boolean).join(" ") || undefined };
}

export async function bringOver(run: Run, newcomer: Newcomer): Promise<Result> {
  const { app, dryRun, lacks } = run;
  const { customer } = newcomer;
  const isPlanless = !customer.plan && newcomer.status !== "ended";
  const onlyLooks = dryRun || lacks.length > 0 || isPlanless || planOf(run, newcomer)?.archived;
  const found = await (onlyLooks
    ? findCustomer(app, customer.external_ref)
    : app.customers.create(customer, retrying()));
  if (found) return align(run, found, newcomer);
  if (lacks.length > 0) refuse(`It is not in billing, and cannot be created. ${noColumnFor(lacks)}`);
  if (isPlanless) refuse(NO_PLAN);
  refuseArchived(run, newcomer);
  run.countCoupon(customer.coupon);
  return { outcome: "created", message: remarksOnNew(run, newcomer).filter(Boolean).join(" ") || undefined };
}

/** Someone who has left and owes nothing is skipped, but an earlier run may have subscribed them. */
export async function leaveOut(run: Run, external_ref: string, { balance, isUnlisted }: Ended): Promise<Result> {
  const found = await findCustomer(run.app, external_ref);
  if (!found) return { outcome: "skipped" };
  const customer = { external_ref, name: found.name };
  const result = await align(run, found, { customer, status: "ended", balance, isUnlisted });
  return result.message ? result : { outcome: "skipped" };
}

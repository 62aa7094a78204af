import { misuse } from "../failure.ts";
import { isDateAfter, NO_VALUE } from "./cells.ts";
import {
  type Choices,
  type Columns,
  chosenHeadings,
  doubtOf,
  findColumns,
  placeOf,
  quoted,
  refuseLookalikes,
  unclaimed,
} from "./columns.ts";
import type { Table } from "./csv.ts";
import { type Field, keyOf, mayBeId } from "./headings.ts";

/** One customer as given, before any check. */
export interface Row extends Partial<Record<Field, string>> {
  row: number;
  fault?: string;
  /** Tells two subscriptions of one customer apart. */
  stripe_id?: string;
  /** What a customer of Stripe's goes by, who need not have a name. */
  alias?: string;
  /** A customer of Stripe's of whom the file of subscriptions says nothing. */
  isUnlisted?: boolean;
}

export interface Sheet {
  rows: Row[];
  /** The heading that each field was read from. */
  columns: Partial<Record<Field, string>>;
  ignored: string[];
  /** What a new customer needs and the file lacks. Only a correction goes on without. */
  lacks: Needed[];
}

const NEEDED = {
  external_ref: "owner_id (or external_ref)",
  name: "name",
  plan: "plan (or pass --plan)",
  paid_through: "paid_through (or pass --paid-through)",
};
export type Needed = keyof typeof NEEDED;

export const noColumnFor = (lacks: Needed[]) =>
  `The file has no column for ${lacks.map((field) => NEEDED[field]).join(", nor for ")}.`;

interface Options extends Choices {
  plan?: string;
  paidThrough?: string;
  correct?: boolean;
  /** The codes and names of the plans. */
  planWords?: string[];
  today: string;
}

const STRIPE_ID = /^(cus|sub)_[A-Za-z0-9]{8,}$/;
const FOOTER =
  /^(?:grand ?|sub-?)?totals?\b[\s:]*(?:of )?(?:customers|landlords|owners|accounts|rows|records|count)?[\s:]*[\d.,]*$/i;
/** What Stripe's export of customers says of a subscription is left to its export of subscriptions. */
const OF_SUBSCRIPTIONS: Field[] = [
  "plan",
  "amount",
  "interval",
  "quantity",
  "status",
  "anchored_on",
  "started_on",
  "period_start",
  "renews_on",
  "trial_end",
  "cancel_at_period_end",
  "cancel_at",
];

const ADDRESS_PARTS: Field[] = ["address_2", "city", "region", "postcode", "country"];

/** Here `NULL` or `n/a` is an empty cell. As a plan or a date it is a fault, which no default may hide. */
const DETAILS: Field[] = [
  "email",
  "address",
  ...ADDRESS_PARTS,
  "tax_number",
  "terms_days",
  "coupon",
  "trial_end",
  "cancel_at",
];

const cellsAt = ({ rows }: Table, at: number) => rows.flatMap(({ cells }) => cells[at] || []);

/** `cus` for Stripe's customers, `sub` for its subscriptions, and otherwise nothing. */
const stripeKindAt = (table: Table, at: number) =>
  cellsAt(table, at)
    .map((cell) => STRIPE_ID.exec(cell)?.[1])
    .find(Boolean);

/** A customer filed under another system's id is one whom the app never finds, so this is never guessed. */
function settleId(tables: Table[], found: Columns[], choices: Choices) {
  const choose = (headings: string[]) =>
    `Say which column holds your app's own id for the customer, as in --column "external_ref=${headings.at(-1)}".`;
  for (const [i, table] of tables.entries()) {
    const at = found[i]?.get("external_ref");
    if (at === undefined) continue;
    if (chosenHeadings(choices).has("external_ref") || stripeKindAt(table, at) !== "sub") return;
    throw misuse(`"${table.headings[at]}" holds Stripe's ids of subscriptions. ${choose(["<heading>"])}`);
  }
  const candidates = tables.flatMap((table, i) =>
    unclaimed(table.headings, found[i] ?? new Map(), choices)
      .map((at) => ({ at, columns: found[i], heading: table.headings[at] ?? "", isStripe: !!stripeKindAt(table, at) }))
      .filter(({ heading }) => mayBeId(heading)),
  );
  const [only, second] = candidates;
  if (!only) return;
  if (!second && !only.isStripe) return void only.columns?.set("external_ref", only.at);
  const headings = [...new Set(candidates.map(({ heading }) => heading))];
  const stripes = [...new Set(candidates.filter(({ isStripe }) => isStripe).map(({ heading }) => heading))];
  const own = headings.filter((heading) => !stripes.includes(heading));
  const doubt =
    stripes.length > 0 ? `The ids in ${quoted(stripes)} are Stripe's.` : `Any of ${quoted(headings)} could be the id.`;
  throw misuse(`${doubt} ${choose(own.length > 0 ? own : ["<heading>"])}`);
}

/** Under whatever heading, a column that says "cancelled", names a plan or holds days to come must not be left unread. */
function refuseUnread(table: Table, columns: Columns, options: Options) {
  const plans = new Set(options.planWords?.map((word) => word.toLowerCase()));
  const signs: [Field, boolean, (cell: string) => boolean][] = [
    ["status", columns.has("status"), (cell) => /^(?:cancell?ed|churned|inactive)$/i.test(cell)],
    ["plan", columns.has("plan"), (cell) => plans.has(cell.toLowerCase())],
    [
      "paid_through",
      columns.has("paid_through") || columns.has("renews_on"),
      (cell) => isDateAfter(cell, options.today),
    ],
  ];
  const left = unclaimed(table.headings, columns, options);
  const doubts = signs.flatMap(([field, isRead, shows]) => {
    const alike = isRead ? [] : left.filter((at) => cellsAt(table, at).some(shows));
    return doubtOf(
      field,
      alike.map((at) => table.headings[at] ?? ""),
    );
  });
  if (doubts.length > 0) throw misuse(doubts.join("\n"));
}

const isOwnExport = ({ headings }: Table) => ["mrr", "customer_id", "app_id"].every((it) => headings.includes(it));

/** Read as what a customer came with, today's balance would be owed twice. */
function refuseStanding(table: Table, columns: Columns, choices: Choices) {
  const fields = (["balance", "credit", "status"] as const).filter(
    (field) => columns.has(field) && !chosenHeadings(choices).has(field),
  );
  if (!isOwnExport(table) || fields.length === 0) return;
  throw misuse(
    `This is Doorbell's own export, which has how customers stand today, and not what they came with. ` +
      `To change their details with it, pass ${fields.map((field) => `--ignore ${field}`).join(" ")}.`,
  );
}

/** A country alone is no address, and "State" is a part of one only beside a city. */
function settleAddress(table: Table, columns: Columns, choices: Choices) {
  if (!columns.has("address")) for (const part of ADDRESS_PARTS) columns.delete(part);
  const state = unclaimed(table.headings, columns, choices).find((at) => keyOf(table.headings[at] ?? "") === "state");
  if (state !== undefined && columns.has("city") && !columns.has("region")) columns.set("region", state);
}

function findMissing(columns: Sheet["columns"], headings: string[], options: Options, isStripe: boolean) {
  const sources = {
    external_ref: columns.external_ref,
    name: columns.name ?? columns.first_name ?? columns.last_name ?? isStripe,
    plan: columns.plan ?? options.plan,
    paid_through: columns.paid_through ?? columns.renews_on ?? options.paidThrough,
  };
  const missing = (Object.keys(sources) as Needed[]).filter((field) => !sources[field]);
  const fatal = options.correct ? missing.filter((field) => field === "external_ref") : missing;
  if (fatal.length === 0) return missing;
  const mend = `Its headings are ${quoted(headings)}. To use one of them, pass --column "<field>=<heading>".`;
  throw misuse(`${noColumnFor(fatal)} ${mend}`);
}

function rowsOf(table: Table, columns: Columns, isStripe: boolean): Row[] {
  const { headings, rows } = table;
  const guard = isOwnExport(table) ? /^'/ : "";
  const at = (heading: string) => placeOf(headings, heading);
  const forNameless = isStripe ? [at("Customer Description"), at("Description")] : [];
  const id = isStripe ? at("id") : -1;
  return rows.map(({ row, cells, fault }) => {
    const fields = Object.fromEntries(
      [...columns]
        .map(([field, place]) => [field, cells[place]?.replace(guard, "")] as const)
        .filter(([field, cell]) => cell && !(DETAILS.includes(field) && NO_VALUE.test(cell))),
    );
    const alias = forNameless.map((place) => cells[place]).find(Boolean);
    const isFooter = FOOTER.test(cells.find(Boolean) ?? "");
    return {
      ...fields,
      ...(alias && { alias }),
      row,
      stripe_id: cells[id],
      fault: isFooter ? "It is a total, and no customer." : fault,
    };
  });
}

/** Each subscription with its customer's details, and then the customers who have none. */
function join(subscriptions: Row[], table: Table, customers: Row[]): Row[] {
  const byId = new Map(customers.map((customer) => [customer.stripe_id, customer]));
  const at = placeOf(table.headings, "Customer ID");
  const ids = table.rows.map(({ cells }) => cells[at]);
  const joined = subscriptions.map((subscription, i) => {
    const customer = byId.get(ids[i]);
    const fault = customer ? customer.fault : `Its customer, ${ids[i]}, is not in the file of customers.`;
    const differs =
      customer?.external_ref && subscription.external_ref && customer.external_ref !== subscription.external_ref;
    const dispute = differs ? `Its customer has another id: ${customer.external_ref}.` : undefined;
    return {
      ...customer,
      ...subscription,
      name: customer?.name ?? subscription.name,
      fault: subscription.fault ?? fault ?? dispute,
    };
  });
  const subscribed = new Set(ids);
  const rest = customers.filter(({ stripe_id }) => !subscribed.has(stripe_id));
  const last = subscriptions.at(-1)?.row ?? 1;
  return [...joined, ...rest.map((customer, i) => ({ ...customer, row: last + i + 1, isUnlisted: true }))];
}

/** Reads a table's rows by its columns, and stops where those are in doubt. `customers` is Stripe's export of them. */
export function toSheet(table: Table, options: Options, customers?: Table): Sheet {
  const tables = customers ? [table, customers] : [table];
  const [kind, customersKind] = tables.map((each) => stripeKindAt(each, placeOf(each.headings, "id")));
  if (customers && (kind !== "sub" || customersKind !== "cus" || placeOf(table.headings, "Customer ID") < 0)) {
    throw misuse(
      "--customers takes Stripe's export of customers, beside its export of subscriptions. " +
        'Each needs an "id" with ids as Stripe writes them, such as cus_NffrFeUfNV2Hib, and the subscriptions a "Customer ID".',
    );
  }
  const headings = tables.flatMap((each) => each.headings).filter(Boolean);
  const absent = [...chosenHeadings(options).values(), ...(options.ignore ?? [])].filter(
    (it) => placeOf(headings, it) < 0,
  );
  if (absent.length > 0) throw misuse(`No column is headed ${quoted(absent)}. The headings are ${quoted(headings)}.`);

  const found = tables.map((each) => findColumns(each.headings, options));
  const [own = new Map(), theirs] = found;
  for (const field of OF_SUBSCRIPTIONS) theirs?.delete(field);
  settleId(tables, found, options);
  refuseStanding(table, own, options);
  refuseLookalikes(table.headings, own, options);
  refuseUnread(table, own, options);
  for (const [i, each] of tables.entries()) settleAddress(each, found[i] ?? own, options);

  const used = tables.flatMap((each, i) => [...(found[i] ?? [])].map(([field, at]) => [field, each.headings[at]]));
  const columns = Object.fromEntries(used);
  const [part, otherPart] = [columns.first_name, columns.last_name].filter(Boolean);
  if (options.correct && !columns.name && part && !otherPart) {
    throw misuse(`"${part}" would replace the whole name. Give both parts, or pass --column "name=${part}".`);
  }
  const lacks = findMissing(columns, headings, options, !!kind);

  const ownRows = rowsOf(table, own, !!kind);
  const rows = customers && theirs ? join(ownRows, table, rowsOf(customers, theirs, true)) : ownRows;
  return {
    rows: kind ? rows.map((row) => ({ ...row, alias: row.alias ?? row.email })) : rows,
    columns,
    lacks,
    ignored: [...new Set(headings)].filter((heading) => !used.some(([, each]) => each === heading)),
  };
}

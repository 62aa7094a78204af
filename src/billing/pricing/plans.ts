import { and, eq, inArray, sql } from "drizzle-orm";
import type * as z from "zod";
import type { Call } from "../../identity/call.ts";
import { changesTo } from "../../identity/changes.ts";
import { commit } from "../../identity/commit.ts";
import { type DbDeps, listOf, violates } from "../../platform/db/d1.ts";
import { paging, toPage } from "../../platform/db/paging.ts";
import { found, invalidField, Problem } from "../../platform/http/problem.ts";
import { timestamp } from "../../platform/time.ts";
import type { PageQuery } from "../../sdk/contract/common.ts";
import {
  type AddOn,
  faultOfTiers,
  type NewAddOn,
  type NewPlan,
  type Plan,
  type PlanChanges,
} from "../../sdk/contract/pricing/plans.ts";
import { type PlanRow, plans } from "../store/schema.ts";

function presentPlan({ seq: _seq, add_on: _kind, ...plan }: PlanRow & { seq?: number }): Plan {
  const earlier_prices = plan.earlier_prices.map((price) => ({ ...price, until: timestamp(price.until) }));
  return { ...plan, earlier_prices, created_at: timestamp(plan.created_at) };
}

const NOT_OF_ADD_ONS = { unit: null, trial_days: 0, tax_percent: 0, tax_included: false, meters: [] };

function presentAddOn(row: PlanRow): AddOn {
  const {
    unit: _unit,
    trial_days: _days,
    tax_percent: _tax,
    tax_included: _included,
    meters: _meters,
    ...addOn
  } = presentPlan(row);
  return addOn;
}

/** In SQL, so that of two changes at once neither price is lost. */
function withPriceKept(changes: z.output<typeof PlanChanges>, until: number) {
  const { amount = null, tax_percent = null } = changes;
  const [tiers, meters] = [changes.tiers, changes.meters].map((list) => (list ? JSON.stringify(list) : null));
  return sql`iif(amount <> ${amount} or tax_percent <> ${tax_percent} or tiers <> ${tiers} or meters <> ${meters},
    json_insert(earlier_prices, '$[#]', json_object(
      'amount', amount, 'tiers', json(tiers), 'tax_percent', tax_percent, 'meters', json(meters), 'until', ${until})),
    earlier_prices)`;
}

/** Plans and add-ons are kept alike, and share their codes. */
function priceList<Item extends Plan | AddOn>(kind: "plan" | "add_on", present: (row: PlanRow) => Item) {
  const add_on = kind === "add_on";
  const named = (code: string) => and(eq(plans.code, code), eq(plans.add_on, add_on));
  const get = async ({ db }: DbDeps, code: string) =>
    present(found(await db.select().from(plans).where(named(code)).get(), kind));

  return {
    get,
    async list({ db }: DbDeps, query: PageQuery) {
      const { where, orderBy, limit } = paging(plans.seq, query);
      const wanted = and(where, eq(plans.add_on, add_on));
      return toPage(await db.select().from(plans).where(wanted).orderBy(orderBy).limit(limit), query, present);
    },
    async create(call: Call, { amount = 0, ...input }: z.output<typeof NewPlan | typeof NewAddOn>) {
      const row = {
        ...NOT_OF_ADD_ONS,
        ...input,
        add_on,
        amount,
        earlier_prices: [],
        archived: false,
        created_at: call.now(),
      };
      const answer = present(row);
      const audit = { action: `${kind}.created`, subject: row.code };
      await commit(call, { statements: [call.db.insert(plans).values(row)], answer, audit }).catch((error) => {
        if (!violates(error, "plans.code")) throw error;
        throw new Problem(409, `${kind}_exists`, "A plan or an add-on has this code already.");
      });
      return answer;
    },
    /** A new price is first billed at each subscriber's next renewal. Features, limits and caps change at once. */
    async update(call: Call, code: string, changes: z.output<typeof PlanChanges>) {
      const old = await get(call, code);
      const fault = changes.tiers && faultOfTiers(old.pricing, changes.tiers);
      if (fault) throw invalidField("tiers", fault);
      const update = call.db
        .update(plans)
        .set({ ...changes, earlier_prices: withPriceKept(changes, call.now()) })
        .where(named(code));
      const audit = { action: `${kind}.updated`, subject: code, changes: changesTo(old, changes) };
      await commit(call, { statements: [update], audit });
      return get(call, code);
    },
  };
}

export const { get: getPlan, list: listPlans, create: createPlan, update: updatePlan } = priceList("plan", presentPlan);
export const {
  get: getAddOn,
  list: listAddOns,
  create: createAddOn,
  update: updateAddOn,
} = priceList("add_on", presentAddOn);

/** The plans and the add-ons that have these codes, in their order. An unknown code is left out. */
export async function findPrices({ db }: DbDeps, codes: string[]) {
  const rows =
    codes.length > 0
      ? await db
          .select()
          .from(plans)
          .where(inArray(plans.code, listOf(codes)))
      : [];
  rows.sort((a, b) => codes.indexOf(a.code) - codes.indexOf(b.code));
  return {
    plans: rows.filter(({ add_on }) => !add_on).map(presentPlan),
    addOns: rows.filter(({ add_on }) => add_on).map(presentAddOn),
  };
}

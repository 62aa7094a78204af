import * as z from "zod";
import { Text, Timestamp } from "../common.ts";
import { Currency, MAX_AMOUNT, Money, Percent, UnitAmount } from "../money.ts";

export const Code = z
  .string()
  .regex(/^[a-zA-Z0-9][\w.:-]{0,63}$/, "Must be 1 to 64 letters, digits, dots, dashes or underscores");
export const PlanCode = Code.meta({ description: "A plan's code." });

export const Interval = z.enum(["month", "quarter", "year"]);
export type Interval = z.infer<typeof Interval>;
export const MONTHS_IN: Record<Interval, number> = { month: 1, quarter: 3, year: 12 };

export const MAX_QUANTITY = 1_000_000;
export const Quantity = z.int().min(1).max(MAX_QUANTITY);

export const Pricing = z.enum(["per_unit", "flat", "graduated", "volume"]).meta({
  description:
    "`per_unit` is `amount` times the quantity, and `flat` is `amount` at any quantity. `graduated` prices each unit by its own tier, and `volume` every unit by the tier of the last.",
});
export type Pricing = z.infer<typeof Pricing>;

const Price = Money.min(0).max(MAX_AMOUNT);

export const Tier = z.strictObject({
  up_to: Quantity.nullable().meta({ description: "The tier's last unit. Null on the last tier, and only there." }),
  unit_amount: Price,
  flat_amount: Price.default(0).meta({ description: "Charged once where the tier is used." }),
});
export type Tier = z.infer<typeof Tier>;

const Tiers = z
  .array(Tier)
  .max(20)
  .refine(
    (tiers) => tiers.every(({ up_to }, i) => (i === tiers.length - 1 ? up_to === null : up_to !== null)),
    "The last tier, and no other, must have an up_to of null",
  )
  .refine(
    (tiers) => tiers.every(({ up_to }, i) => (up_to ?? Infinity) > (tiers[i - 1]?.up_to ?? 0)),
    "Each tier must end after the one before",
  );

/** What is wrong with these tiers for this kind of price, if anything. */
export function faultOfTiers(pricing: Pricing, tiers: Tier[]): string | undefined {
  const isTiered = pricing === "graduated" || pricing === "volume";
  if (isTiered === tiers.length > 0) return undefined;
  return isTiered ? `A ${pricing} price needs tiers` : "Only a graduated or a volume price has tiers";
}

export const Meter = z.strictObject({
  code: Code,
  name: Text(100).optional().meta({ description: "For invoices and pages, which otherwise show the code." }),
  aggregation: z.enum(["sum", "peak"]).default("sum").meta({ description: "`peak` takes a period's largest record." }),
  included: z.int().min(0).default(0).meta({ description: "The allowance: how many units of a period are free." }),
  unit_amount: UnitAmount,
  cap: z.int().min(0).nullable().default(null).meta({ description: "The gate refuses use past this, in a period." }),
});
export type Meter = z.infer<typeof Meter>;

export const uniqueCodes = (items: { code: string }[]) => new Set(items.map(({ code }) => code)).size === items.length;

/** What a plan and an add-on share, and can change. */
const shared = {
  name: Text(200),
  amount: Price.meta({ description: "For one period, in minor units. Beside tiers, it is a base fee." }),
  tiers: Tiers,
  features: z.array(Code).max(100),
  limits: z
    .record(Code, z.int().min(0))
    .refine((limits) => Object.keys(limits).length <= 100, "At most 100 limits")
    .meta({
      description: "What a plan does not name has no limit. Each unit of an add-on raises the plan's by its own.",
    }),
  archived: z.boolean().meta({ description: "What is archived renews, but takes no new subscribers." }),
};
const ofPlans = {
  trial_days: z.int().min(0).max(365),
  tax_percent: Percent.meta({ description: "Also of the plan's meters and of its subscribers' add-ons." }),
  meters: z.array(Meter).max(20).refine(uniqueCodes, "Each meter needs a code of its own"),
};
const Unit = Code.nullable().meta({
  description: "What the quantity counts, such as `seats`. The entitlement's limit of that name rises by the quantity.",
});
const TaxIncluded = z.boolean().meta({ description: "Whether the amounts have the tax in them." });

const newPrice = {
  code: Code,
  name: shared.name,
  amount: shared.amount.optional(),
  currency: Currency,
  interval: Interval,
  pricing: Pricing.default("per_unit"),
  tiers: shared.tiers.default([]),
  features: shared.features.default([]),
  limits: shared.limits.default({}),
};

function checkPrice({ amount, pricing, tiers }: z.output<z.ZodObject<typeof newPrice>>, context: z.RefinementCtx) {
  const message = faultOfTiers(pricing, tiers);
  if (message) context.addIssue({ code: "custom", path: ["tiers"], message });
  else if (amount === undefined && tiers.length === 0) {
    context.addIssue({ code: "custom", path: ["amount"], message: "Is required, unless the price has tiers" });
  }
}

export const NewPlan = z
  .strictObject({
    ...newPrice,
    unit: Unit.default(null),
    trial_days: ofPlans.trial_days.default(0),
    tax_percent: ofPlans.tax_percent.default(0),
    tax_included: TaxIncluded.default(false),
    meters: ofPlans.meters.default([]),
  })
  .superRefine(checkPrice);
export const PlanChanges = z.strictObject({ ...shared, ...ofPlans }).partial();

export const NewAddOn = z.strictObject(newPrice).superRefine(checkPrice);
export const AddOnChanges = z.strictObject(shared).partial();

const listed = {
  code: z.string(),
  ...shared,
  currency: z.string(),
  interval: Interval,
  pricing: Pricing,
  earlier_prices: z
    .array(z.object({ amount: Money, tiers: Tiers, tax_percent: z.number(), meters: ofPlans.meters, until: Timestamp }))
    .meta({ description: "Oldest first. A period is billed at the price of the moment when it starts." }),
  created_at: Timestamp,
};

export const Plan = z.object({ ...listed, ...ofPlans, unit: Unit, tax_included: TaxIncluded }).meta({ id: "Plan" });
export type Plan = z.infer<typeof Plan>;

export const AddOn = z.object(listed).meta({
  id: "AddOn",
  description: "On a plan of another interval, it costs the same by the month.",
});
export type AddOn = z.infer<typeof AddOn>;

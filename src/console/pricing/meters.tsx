import { getPlan, updatePlan } from "../../billing/pricing/plans.ts";
import type { BillingCall } from "../../billing/store/load.ts";
import { found, Problem } from "../../platform/http/problem.ts";
import { Meter, type Plan, PlanChanges } from "../../sdk/contract/pricing/plans.ts";
import { countField } from "../../ui/account/items.ts";
import { meterName, meterPriceOf } from "../../ui/account/prices.ts";
import { Button, Card, Named } from "../../ui/components.tsx";
import type { Fields } from "../../ui/forms/fields.tsx";
import { action, parsePlainly } from "../../ui/forms/form.tsx";
import { Table } from "../../ui/table.tsx";
import { adminPage, at } from "../auth.ts";
import { effectOfEdit, unitPriceField } from "./price-fields.tsx";

export const MetersCard = ({ plan: { code, meters, currency } }: { plan: Plan }) => (
  <Card title="Meters" aside={<Button href={at("plans", code, "add-meter")}>Add a meter</Button>}>
    <Table
      rows={meters}
      columns={{
        Meter: (meter) => (
          <Named name={meterName(meter)}>
            <code>{meter.code}</code>: {meterPriceOf(meter, currency)}
          </Named>
        ),
      }}
      actions={(meter) => [
        <Button href={at("plans", code, "meters", meter.code, "edit")}>Edit</Button>,
        <Button href={at("plans", code, "meters", meter.code, "remove")}>Remove</Button>,
      ]}
      empty={<p>None. A meter bills what your app records, such as messages sent, when each period ends.</p>}
    />
  </Card>
);

const meterFields = ({ currency }: Plan, meter?: Meter): Fields => ({
  name: { label: "Name", value: meter?.name, optional: true, hint: "Invoices show it, or else the code." },
  aggregation: {
    label: "A period's use is",
    value: meter?.aggregation,
    options: [
      ["sum", "The sum of its records"],
      ["peak", "Its largest record"],
    ],
  },
  included: countField("Included", meter?.included ?? 0, { hint: "So many units of each period are free." }),
  unit_amount: unitPriceField("Price of each further unit", currency, meter?.unit_amount),
  cap: countField("Cap", meter?.cap, { optional: true, hint: "The gate refuses use past this, in a period." }),
});

const backTo = ({ code, name }: Plan) => ({ href: at("plans", code, "edit"), label: name });

const factsOf = ({ currency }: Plan, meter?: Meter) => ({
  Meter: meter ? meterPriceOf(meter, currency) : "Not metered",
});

const saveMeters = (call: BillingCall, { code }: Plan, meters: Meter[]) =>
  updatePlan(call, code, parsePlainly(PlanChanges, { meters }));

async function findMeter(call: BillingCall, params: { code: string; meter: string }) {
  const plan = await getPlan(call, params.code);
  const meter = plan.meters.find(({ code }) => code === params.meter);
  return { plan, meter: found(meter, "meter") };
}

export const meterPages = [
  adminPage("/plans/:code/add-meter", async (call, { params }) => {
    const plan = await getPlan(call, params.code);
    return {
      title: "Add a meter",
      lead: "It counts at once, for every subscriber of this plan.",
      back: backTo(plan),
      form: action({
        fields: { code: { label: "Code", hint: "What your app records, such as sms." }, ...meterFields(plan) },
        schema: Meter,
        submit: "Add meter",
        effect(meter) {
          if (plan.meters.some(({ code }) => code === meter.code)) {
            throw new Problem(409, "meter_exists", "This plan has a meter with this code already.");
          }
          return effectOfEdit(factsOf(plan), factsOf(plan, meter));
        },
        run: (meter) => saveMeters(call, plan, [...plan.meters, meter]),
        done: "The meter is added.",
      }),
    };
  }),

  adminPage("/plans/:code/meters/:meter/edit", async (call, { params }) => {
    const { plan, meter } = await findMeter(call, params);
    const { code } = meter;
    return {
      title: meterName(meter),
      lead: "A new price or allowance holds from each subscriber's next period. A cap changes at once.",
      back: backTo(plan),
      form: action({
        fields: meterFields(plan, meter),
        schema: Meter.omit({ code: true }),
        edits: true,
        submit: "Save",
        effect: (terms) => effectOfEdit(factsOf(plan, meter), factsOf(plan, { code, ...terms })),
        run: (terms) => saveMeters(call, plan, plan.meters.with(plan.meters.indexOf(meter), { code, ...terms })),
        done: "The meter is saved.",
      }),
    };
  }),

  adminPage("/plans/:code/meters/:meter/remove", async (call, { params }) => {
    const { plan, meter } = await findMeter(call, params);
    return {
      title: `Remove ${meterName(meter)}`,
      lead: "Its cap ends at once. Each subscriber's running period is still billed for it, and later ones are not.",
      back: backTo(plan),
      form: action({
        submit: "Remove meter",
        danger: true,
        effect: () => effectOfEdit(factsOf(plan, meter), factsOf(plan)),
        run: () => saveMeters(call, plan, plan.meters.toSpliced(plan.meters.indexOf(meter), 1)),
        done: "The meter is removed.",
      }),
    };
  }),
];

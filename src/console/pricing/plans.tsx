import { createPlan, getPlan, listPlans, updatePlan } from "../../billing/pricing/plans.ts";
import { NewPlan, type Plan, PlanChanges } from "../../sdk/contract/pricing/plans.ts";
import { PlanPrice } from "../../ui/account/plan-choice.tsx";
import { priceOf } from "../../ui/account/prices.ts";
import { Badge, Button, Card, Empty, Named } from "../../ui/components.tsx";
import { plural } from "../../ui/format.ts";
import { checkbox, type Fields, numberField } from "../../ui/forms/fields.tsx";
import { action } from "../../ui/forms/form.tsx";
import { pageOf, Table } from "../../ui/table.tsx";
import { adminPage, at } from "../auth.ts";
import { MetersCard } from "./meters.tsx";
import {
  accessFields,
  editLead,
  effectOfEdit,
  identityFields,
  includedIn,
  listLink,
  PriceTabs,
  priceFields,
  withBlanksEmptied,
} from "./price-fields.tsx";

const back = listLink("plans");

const taxField = (plan?: Plan) => numberField("Tax", plan?.tax_percent ?? 0, { unit: "%" });

const termFields = (plan?: Plan): Fields => ({
  trial_days: numberField("Days of trial", plan?.trial_days ?? 0),
  ...accessFields("What is not named has no limit.", plan),
});

const factsOf = (plan: Plan) => ({
  "From each renewal": priceOf(plan),
  "Includes, at once": includedIn(plan) || "No limits",
});

export const planPages = [
  adminPage(
    "/plans",
    async (call, { query }) => ({
      title: "Plans",
      lead: "Every app can use every plan.",
      actions: (
        <Button href={at("plans", "new")} primary>
          New plan
        </Button>
      ),
      body: [
        <PriceTabs current="plans" />,
        <Card>
          <Table
            rows={await listPlans(call, pageOf(query, "oldest"))}
            columns={{
              Plan: ({ code, name }) => <Named name={name}>{code}</Named>,
              Status: ({ archived }) => <Badge status={archived ? "archived" : "active"} />,
              Trial: ({ trial_days }) => (trial_days ? plural(trial_days, "day") : "None"),
              Includes: (plan) => <bdi>{includedIn(plan) || (plan.unit ? `Its ${plan.unit}` : "No limits")}</bdi>,
              Price: (plan) => (
                <div>
                  <PlanPrice plan={plan} />
                </div>
              ),
            }}
            actions={({ code }) => <Button href={at("plans", code, "edit")}>Edit</Button>}
            empty={
              <Empty icon="layers" title="No plans yet">
                Create one with a price and an interval, and customers can subscribe to it.
              </Empty>
            }
          />
        </Card>,
      ],
    }),
    { filters: [] },
  ),

  adminPage("/plans/new", (call) => ({
    title: "New plan",
    lead: "To bill usage, create the plan and then add its meters under Edit.",
    back,
    form: action({
      fields: {
        ...identityFields(call.settings.DEFAULT_CURRENCY),
        ...priceFields(),
        unit: {
          label: "What the quantity counts",
          optional: true,
          hint: "Such as seats. The limit of that name rises by the quantity.",
        },
        tax_percent: taxField(),
        tax_included: checkbox("The prices have the tax in them", false, "Otherwise it is added. It cannot change."),
        ...termFields(),
      },
      schema: NewPlan,
      submit: "Create plan",
      run: (plan) => createPlan(call, plan),
      done: (plan) => ({ message: "The plan is created.", detail: `${priceOf(plan)}.` }),
    }),
  })),

  adminPage("/plans/:code/edit", async (call, { params: { code } }) => {
    const plan = await getPlan(call, code);
    return {
      title: plan.name,
      lead: editLead(priceOf(plan)),
      back,
      form: action({
        fields: {
          name: { label: "Name", value: plan.name },
          ...priceFields(plan),
          tax_percent: taxField(plan),
          ...termFields(plan),
        },
        schema: PlanChanges,
        edits: true,
        submit: "Save",
        effect: (changes) => effectOfEdit(factsOf(plan), factsOf({ ...plan, ...withBlanksEmptied(changes) })),
        run: (changes) => updatePlan(call, code, withBlanksEmptied(changes)),
        done: "The plan is saved.",
      }),
      body: (form) => (
        <div class="halves">
          <Card>{form}</Card>
          <MetersCard plan={plan} />
        </div>
      ),
    };
  }),
];

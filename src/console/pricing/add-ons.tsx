import { createAddOn, getAddOn, listAddOns, updateAddOn } from "../../billing/pricing/plans.ts";
import { type AddOn, AddOnChanges, NewAddOn } from "../../sdk/contract/pricing/plans.ts";
import { addOnPriceOf } from "../../ui/account/prices.ts";
import { Badge, Button, Card, Empty, Named } from "../../ui/components.tsx";
import { action } from "../../ui/forms/form.tsx";
import { pageOf, Table } from "../../ui/table.tsx";
import { adminPage, at } from "../auth.ts";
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

const back = listLink("add-ons");
const LIMITS = "Each unit raises the plan's limit by so much.";

const factsOf = (addOn: AddOn) => ({
  "From each renewal": addOnPriceOf(addOn),
  "Adds, at once": includedIn(addOn) || "Nothing",
});

export const addOnPages = [
  adminPage(
    "/add-ons",
    async (call, { query }) => ({
      title: "Add-ons",
      lead: "An add-on goes with any plan in its currency, and is taxed as that plan is.",
      actions: (
        <Button href={at("add-ons", "new")} primary>
          New add-on
        </Button>
      ),
      body: [
        <PriceTabs current="add-ons" />,
        <Card>
          <Table
            rows={await listAddOns(call, pageOf(query, "oldest"))}
            columns={{
              "Add-on": ({ code, name }) => <Named name={name}>{code}</Named>,
              Status: ({ archived }) => <Badge status={archived ? "archived" : "active"} />,
              Adds: (addOn) => <bdi>{includedIn(addOn) || "No feature or limit"}</bdi>,
              Price: (addOn) => addOnPriceOf(addOn),
            }}
            actions={({ code }) => <Button href={at("add-ons", code, "edit")}>Edit</Button>}
            empty={
              <Empty icon="layers" title="No add-ons yet">
                An add-on sells a feature, or a higher limit, beside a customer's plan.
              </Empty>
            }
          />
        </Card>,
      ],
    }),
    { filters: [] },
  ),

  adminPage("/add-ons/new", (call) => ({
    title: "New add-on",
    lead: "On a plan of another interval, it costs the same by the month.",
    back,
    form: action({
      fields: { ...identityFields(call.settings.DEFAULT_CURRENCY), ...priceFields(), ...accessFields(LIMITS) },
      schema: NewAddOn,
      submit: "Create add-on",
      run: (addOn) => createAddOn(call, addOn),
      done: (addOn) => ({ message: "The add-on is created.", detail: `${addOnPriceOf(addOn)}.` }),
    }),
  })),

  adminPage("/add-ons/:code/edit", async (call, { params: { code } }) => {
    const addOn = await getAddOn(call, code);
    return {
      title: addOn.name,
      lead: editLead(addOnPriceOf(addOn)),
      back,
      form: action({
        fields: { name: { label: "Name", value: addOn.name }, ...priceFields(addOn), ...accessFields(LIMITS, addOn) },
        schema: AddOnChanges,
        edits: true,
        submit: "Save",
        effect: (changes) => effectOfEdit(factsOf(addOn), factsOf({ ...addOn, ...withBlanksEmptied(changes) })),
        run: (changes) => updateAddOn(call, code, withBlanksEmptied(changes)),
        done: "The add-on is saved.",
      }),
    };
  }),
];

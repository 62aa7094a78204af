import { getCustomer } from "../../billing/customers.ts";
import { eraseCustomer, planErasure } from "../../privacy/erase.ts";
import { exportCustomer } from "../../privacy/export.ts";
import { Erasure } from "../../sdk/contract/accounts/privacy.ts";
import { Button } from "../../ui/components.tsx";
import { plural } from "../../ui/format.ts";
import { checkbox } from "../../ui/forms/fields.tsx";
import { action } from "../../ui/forms/form.tsx";
import { adminPage, at } from "../auth.ts";
import { toCustomer } from "../parts.tsx";

export const privacyPages = [
  adminPage("/customers/:id/personal-data.zip", (call, { params }) => exportCustomer(call, params)),

  adminPage("/customers/:id/erase", async (call, { params }) => ({
    title: "Erase personal data",
    lead: "This cannot be undone. Delete the customer in your app first, or it may create them again.",
    back: toCustomer(await getCustomer(call, params)),
    actions: <Button href={at("customers", params.id, "personal-data.zip")}>Export it first</Button>,
    form: action({
      fields: {
        drop_undelivered: checkbox(
          "Drop undelivered events",
          false,
          "Otherwise the erasure is refused until the app has every event about them.",
        ),
      },
      schema: Erasure,
      submit: "Erase for good",
      danger: true,
      async effect(erasure) {
        const { customer, undelivered } = await planErasure(call, params, erasure);
        const view = [
          <p>
            <bdi>{customer.name}</bdi> becomes “Erased customer”.
          </p>,
          <div>
            These go: their details, the app's reference, slip files, emails, saved card, portal links, events and
            endpoints, the payer on their bank lines, and the reasons that staff typed.
          </div>,
          <div>
            These stay: invoices and credit notes as they were issued, and the amounts, dates and bank references of
            payments.
          </div>,
          undelivered > 0 && <p>The app never receives {plural(undelivered, "event")}.</p>,
        ];
        return { facts: [customer.id, undelivered], view };
      },
      run: (erasure) => eraseCustomer(call, params, erasure),
      done: "The customer's personal data is erased.",
    }),
  })),
];

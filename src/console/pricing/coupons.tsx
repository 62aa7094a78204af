import * as z from "zod";
import { createCoupon, getCoupon, listCoupons, updateCoupon } from "../../billing/pricing/coupons.ts";
import { type Coupon, CouponChanges, NewCoupon } from "../../sdk/contract/pricing/coupons.ts";
import { countField } from "../../ui/account/items.ts";
import { discountOf } from "../../ui/account/prices.ts";
import { Badge, Button, Card, Empty, Named, Time } from "../../ui/components.tsx";
import { formatNumber } from "../../ui/format.ts";
import { Fault, type Field, type Fields, moneyField, numberField, timeField } from "../../ui/forms/fields.tsx";
import { action } from "../../ui/forms/form.tsx";
import { pageOf, Table } from "../../ui/table.tsx";
import { adminPage, at } from "../auth.ts";
import { currencyIn, listLink, PriceTabs } from "./price-fields.tsx";

const back = listLink("coupons");

const gives = (coupon: Coupon) => discountOf(coupon, coupon.currency, coupon.periods);

function statusOf({ expires_at, max_uses, uses }: Coupon, now: number) {
  if (expires_at && Date.parse(expires_at) <= now) return "expired";
  return max_uses !== null && uses >= max_uses ? "used_up" : "active";
}

function limitFields(timeZone: string, coupon?: Coupon): Fields {
  const expires_at = coupon?.expires_at;
  const expiry = timeField("Expires", timeZone, expires_at ? Date.parse(expires_at) : 0);
  return {
    expires_at: {
      ...expiry,
      value: expires_at && expiry.value,
      optional: "clearable",
      hint: `${expiry.hint} Whoever has it by then keeps it.`,
      // The field has no seconds, which an untouched form must not lose.
      read: (text, typed) => (expires_at && text === expiry.value ? expires_at : expiry.read?.(text, typed)),
    },
    max_uses: countField("Most uses", coupon?.max_uses, { optional: "clearable", hint: "By all customers together." }),
  };
}

const readOff: Field["read"] = (text, typed) => {
  if (typed.kind === "amount_off") return moneyField("", currencyIn(typed)).read?.(text, typed);
  const { data: percent } = NewCoupon.shape.percent_off.safeParse(Number(/^(\d+(?:\.\d+)?) ?%?$/.exec(text)?.[1]));
  if (percent) return percent;
  throw new Fault("Must be a percentage above 0 and up to 100, with at most 3 decimals");
};

/** The form has one figure and says of what kind, where the API has a field for each kind. */
const CouponForm = z.preprocess((input) => {
  const { kind, off, currency, ...coupon } = input as Record<string, unknown>;
  return kind === "amount_off" ? { ...coupon, amount_off: off, currency } : { ...coupon, percent_off: off };
}, NewCoupon);

export const couponPages = [
  adminPage(
    "/coupons",
    async (call, { query }) => ({
      title: "Coupons",
      lead: "A coupon comes off the plan, its add-ons and its usage, before tax.",
      actions: (
        <Button href={at("coupons", "new")} primary>
          New coupon
        </Button>
      ),
      body: [
        <PriceTabs current="coupons" />,
        <Card>
          <Table
            rows={await listCoupons(call, pageOf(query))}
            figures={["Live uses"]}
            columns={{
              Coupon: (coupon) => <Named name={coupon.code}>{gives(coupon)}</Named>,
              Status: (coupon) => <Badge status={statusOf(coupon, call.now())} />,
              Expires: ({ expires_at }) => (expires_at ? <Time at={expires_at} /> : "Never"),
              "Live uses": ({ uses, max_uses }) =>
                formatNumber(uses) + (max_uses === null ? "" : ` of ${formatNumber(max_uses)}`),
            }}
            actions={({ code }) => <Button href={at("coupons", code, "edit")}>Edit</Button>}
            empty={
              <Empty icon="layers" title="No coupons yet">
                Create one, and apply it on a customer's page or through the API.
              </Empty>
            }
          />
        </Card>,
      ],
    }),
    { filters: [] },
  ),

  adminPage("/coupons/new", (call) => ({
    title: "New coupon",
    lead: "What a coupon gives cannot change afterwards.",
    back,
    form: action({
      fields: {
        code: { label: "Code", hint: "Such as LAUNCH20. Invoices show it." },
        kind: {
          label: "Kind",
          options: [
            ["percent_off", "A percentage off"],
            ["amount_off", "An amount off each period"],
          ],
        },
        currency: { label: "Currency", value: call.settings.DEFAULT_CURRENCY, optional: true, hint: "Of an amount." },
        off: numberField("Percentage or amount", null, { read: readOff }),
        periods: countField("Periods", null, { optional: true, hint: "1 is once. Leave it blank for ever." }),
        ...limitFields(call.settings.TIME_ZONE),
      },
      schema: CouponForm,
      submit: "Create coupon",
      run: (coupon) => createCoupon(call, coupon),
      done: (coupon) => ({ message: "The coupon is created.", detail: `${coupon.code} gives ${gives(coupon)}.` }),
    }),
  })),

  adminPage("/coupons/:code/edit", async (call, { params: { code } }) => {
    const coupon = await getCoupon(call, code);
    return {
      title: coupon.code,
      lead: `It gives ${gives(coupon)}, and whoever has it keeps it. To stop new uses, set the most uses to 0.`,
      back,
      form: action({
        fields: limitFields(call.settings.TIME_ZONE, coupon),
        schema: CouponChanges,
        edits: true,
        submit: "Save",
        run: (changes) => updateCoupon(call, code, changes),
        done: "The coupon is saved.",
      }),
    };
  }),
];

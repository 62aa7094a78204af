import { simplify } from "../../tables/text.ts";

const words = (text: string) => text.split(" ");

/** Each field, and the headings that mean it, the most exact first. Case, spaces and punctuation do not count. */
export const HEADINGS = {
  external_ref: words("externalref ownerid landlordid externalid externalreference"),
  name: words("name landlord landlordname fullname customername companyname businessname company customer"),
  first_name: words("firstname givenname"),
  last_name: words("lastname surname familyname"),
  email: words("email emailaddress customeremail billingemail"),
  address: words("address billingaddress postaladdress customeraddress addressline1 address1 streetaddress street"),
  address_2: words("addressline2 address2"),
  city: words("city town addresscity"),
  region: words("addressstate province region county"),
  postcode: words("postcode postalcode zip zipcode addresspostalcode addresszip"),
  country: words("country addresscountry"),
  tax_number: words("taxnumber taxno taxid tin vatnumber vatno vatid gstnumber gstno gstin gsttin businessvatid"),
  tax_exempt: words("taxexempt"),
  terms_days: words("termsdays terms paymentterms netdays daysuntildue"),
  balance: words("balance openbalance openingbalance balancedue accountbalance outstanding outstandingbalance owed"),
  credit: words("credit creditbalance accountcredit"),
  currency: words("currency"),
  plan: words("plan plancode planname planid subscriptionplan"),
  amount: words("amount unitprice unitamount"),
  interval: words("interval billinginterval billingfrequency billingcycle"),
  quantity: words("quantity seats qty licences licenses numberofseats"),
  coupon: words("coupon couponcode"),
  anchor_day: words("anchorday billingday"),
  anchored_on: words("anchoredon billingcycleanchor"),
  started_on: words("startedon startdate"),
  period_start: words("periodstart currentperiodstart"),
  paid_through: words("paidthrough paidthroughdate paiduntil paidthru paidto paidupto paidtill paiduntildate"),
  renews_on: words("renewson currentperiodend nextbillingdate nextinvoicedate nextrenewal renewaldate"),
  trial_end: words("trialend trialends trialenddate trialendson trialendsat"),
  status: words("status subscriptionstatus billingstatus accountstatus"),
  active: words("active isactive"),
  canceled: words("canceled cancelled iscanceled iscancelled"),
  cancel_at_period_end: words("cancelatperiodend"),
  cancel_at: words("cancelat cancelsat cancelson"),
  auto_renew: words("autorenew autorenews autorenewal willrenew"),
};
export type Field = keyof typeof HEADINGS;
export const FIELDS = Object.keys(HEADINGS) as Field[];

/** A remark that changes nothing of a heading's meaning. `(cents)` or `(exclusive)` would, and so stays. */
const REMARK = /[([]\s*(?:utc|gmt|metadata|required|optional|date|days|[dmy]+\W[dmy]+\W[dmy]+)\s*[)\]]/gi;

export const keyOf = (heading: string) => simplify(heading.replace(REMARK, ""));

/** Might be the app's id for the customer, or might be some other system's. */
export const mayBeId = (heading: string) =>
  /^(?:customer|client|account|user|owner|landlord|tenant|org|organi[sz]ation|company|member|team|workspace|subscriber)?(?:id|ref|reference|uuid|ulid)$|^(?:customer|client|account|owner|landlord|member)(?:number|no|code)$/.test(
    keyOf(heading),
  ) || /(?:id|ref)\s*\(metadata\)/i.test(heading);

/**
 * Left unread, each of these would bill someone wrongly. So where a file has none of the `fields`, a heading that
 * merely `resembles` them stops the run.
 */
export const LOOKALIKES: { fields: [Field, ...Field[]]; resembles: RegExp }[] = [
  { fields: ["plan"], resembles: /plan|product|package|tier|tariff|^subscription(?:type|name|level)?$|^price(?:id)?$/ },
  {
    fields: ["paid_through", "renews_on"],
    resembles:
      /^(?!.*card).*(?:paid|until|through|thru|expir|renew|periodend|enddate|validto|next(?:bill|pay|due|inv|charge)|duedate)/,
  },
  {
    fields: ["status", "active", "canceled"],
    resembles: /status|cancel|churn|^(?:ended|inactive|deleted|archived|terminated)/,
  },
  { fields: ["trial_end"], resembles: /trial.*(?:end|until|expir)|endoftrial/ },
  {
    fields: ["quantity"],
    resembles: /seat|quantit|^qty|^(?:(?:number|num|no)(?:of)?|paid|total)?(?:user|licen[cs]e|unit|member)(?:s|count)$/,
  },
  { fields: ["coupon"], resembles: /coupon|discount|promo|voucher/ },
  {
    fields: ["balance"],
    resembles: /balance|outstanding|arrears|debt|^(?:amount)?ow(?:ed|es|ing)|(?:amount|total)due/,
  },
  { fields: ["credit"], resembles: /credit(?!card|limit|term)/ },
];

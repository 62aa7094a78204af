// The values that the examples in OpenAPI are made of. They tell one story: Coral Rentals is on the plan `standard`,
// at MVR 500.00 a month plus 8% tax, and has yet to pay its first invoice. examples.ts says how they are chosen.

import { sampleId, ULID } from "./sample-ids.ts";

export type Sample = Record<string, unknown>;

const TOKEN = "4f1c9a07d2b86e35".repeat(4);
const seller = { name: "Harbour Software", address: "4 Boduthakurufaanu Magu, Malé", tax_number: "1002003GST501" };
const buyer = { name: "Coral Rentals", address: "12 Orchid Magu, Malé", tax_number: "1004005GST501" };
const lines = [
  { kind: "plan", description: "Standard", amount: 50_000, quantity: 1, unit_amount: 50_000, tax_percent: 8 },
  { kind: "tax", description: "Tax at 8%", amount: 4000 },
];
const meter = { code: "sms", included: 100, unit_amount: 50 };
const setUp = { description: "Setting up", quantity: 1, unit_amount: 50_000, tax_percent: 8 };
const unpaid = { balance: 54_000, credit: 0, status: "past_due", allowed: true };
const paidUp = { balance: 0, credit: 0, status: "active", allowed: true };

/** Dates are counted from `now`, so that a request which is copied today is accepted today. */
export function samplesAt(now: number) {
  const day = (days: number) => new Date(now + days * 86_400_000).toISOString().slice(0, 10);
  const time = (days: number) => `${day(days)}T00:00:00.000Z`;

  /** By a field's name. One that may be null or left out is so, unless it is here. */
  const fields: Sample = {
    ...buyer,
    account_name: seller.name,
    account_number: "7730000012345",
    action: "payment.recorded",
    add_ons: [],
    actor: "admin:Bookkeeper",
    allowed: true,
    amount: 54_000,
    amount_due: 54_000,
    api_key: `dbk_app_${TOKEN}`,
    at: time(0),
    attempts: 1,
    balance: 54_000,
    buyer,
    changes: [],
    code: "premium",
    coupon: "LAUNCH20",
    configured: "enforce",
    created_at: time(0),
    currency: "MVR",
    current_password: "a long phrase of your own",
    data: { order_id: 1042 },
    due_on: day(7),
    earlier_prices: [],
    endpoint_url: "https://app.example.com/webhooks",
    enforcement: "enforce",
    envelope: true,
    email: "accounts@coral.example",
    ends_on: day(365),
    event_type: "order.shipped",
    expires_at: time(1),
    external_ref: "acct_1042",
    features: ["reports"],
    hint: TOKEN.slice(-4),
    invoice_number: "14",
    limits: { properties: 25 },
    lines,
    meter: meter.code,
    mode: "enforce",
    net: 50_000,
    now: time(21),
    number: 14,
    owner_id: ULID,
    password: "a long phrase of your own",
    period_end: day(30),
    period_start: day(0),
    plan: "standard",
    printed_number: "14",
    property_name: "Orchid House",
    quantity: 1,
    quota_bytes: 5_000_000_000,
    reason: "Agreed with the customer by phone",
    reference: "BLAZ 7712 0934",
    return_url: "https://app.example.com/billing",
    secret: "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw",
    seller,
    since: time(-1),
    source: "billing",
    storage_quota_bytes: 5_000_000_000,
    subject: sampleId("payment"),
    tax: 4000,
    tax_percent: 8,
    tenant_email: "aisha@tenant.example",
    tiers: [],
    title: "The kitchen tap drips",
    token: `dbs_${TOKEN}`,
    total: 54_000,
    type: "order.shipped",
    unit_amount: 50_000,
    until: time(30),
    url: "https://app.example.com/webhooks",
    used_bytes: 18_400_000,
    webhook_database: "WEBHOOK_DB",
  };

  const about = (description: string) => ({ description });
  /** A report of one period, which is then its total too. */
  const inBoth = (row: Sample) => ({ data: [row], totals: [row] });
  const plan = { code: "premium", name: "Premium", amount: 120_000, trial_days: 14 };
  const addOn = {
    code: "more-properties",
    name: "Ten more properties",
    amount: 15_000,
    features: [],
    limits: { properties: 10 },
  };
  const coupon = { code: fields.coupon, percent_off: 20, currency: null, periods: 3, expires_at: time(90) };
  const record = { id: "sms-20931", quantity: 1 };
  const position = { ...unpaid, owed: 54_000, slips: [] };
  const app = { name: "Harbour Lettings", billing: true, fines_enabled: true, reminders_enabled: true };
  const key = { name: "Bookkeeper", role: "bookkeeper", api_key: `dbk_admin_${TOKEN}` };
  const check = { name: "cron_age_seconds", ok: true, value: 12, threshold: 300, remedy: "Cron has stopped." };
  const endpoint = {
    external_ref: null,
    ...about("Order updates"),
    event_types: ["order.*"],
    header_names: [],
    secrets_readable: true,
  };
  const subscription = { status: "past_due", anchor_day: new Date(now).getUTCDate() };
  const entitlement = { status: "active", valid_until: time(30) };
  const creditNote = { number: 3, printed_number: "CN-3" };
  const slip = { reason: null, content_type: "image/jpeg", size: 184_320, duplicates: [] };

  /**
   * Where a field means something else in one place. A key is a schema's name, the name of the field that holds an
   * object, or a segment of a route's path, which then goes for its request and the top of its answer.
   */
  const places: Record<string, Sample> = {
    AccountChange: { version: 3, reason: null, events: ["invoice.paid"] },
    AccountStatement: { data: [{ reference: "14", invoice_id: sampleId("invoice") }], totals: [{ closing: 54_000 }] },
    AgedDebt: { data: [{ not_due: 54_000 }], totals: [{ not_due: 54_000, customers: 1 }] },
    ApiKey: key,
    App: app,
    AppWithKey: app,
    ApprovalPreview: { ...paidUp, restores_access: false },
    Attempt: { response_code: 200, response_body: "ok", latency_ms: 84 },
    BankTransfer: {
      reason: null,
      payer: "CORAL RENTALS",
      text: "April subscription",
      references: [fields.reference],
      remaining: 54_000,
      parts: [],
    },
    CardOnFile: { available: true },
    Checkout: { url: "https://checkout.stripe.com/c/pay/cs_test_a1B2c3" },
    CreditNote: { ...creditNote, net: 5000, tax: 400, amount: 5400 },
    Customer: { ...unpaid, chased: 54_000, blocks_at: time(21) },
    Delivery: { status: "succeeded" },
    Effect: { changed: [], before: paidUp, after: unpaid },
    Email: {
      kind: "invoice",
      status: "sent",
      to: fields.email,
      subject: "Invoice 14",
      text: "Invoice 14, for MVR 540.00, is attached.",
      attachments: [sampleId("invoice")],
      finished_at: time(0),
    },
    Endpoint: endpoint,
    EndpointWithSecret: endpoint,
    Entitlement: entitlement,
    EventType: about("An order has left the warehouse."),
    Explanation: { cause: "Writes pass: the subscription is active.", unpaid_invoices: [], failed_deliveries: [] },
    HealthCheck: check,
    InboxEvent: { type: "invoice.paid", status: "done", reason: null, has_raw: true },
    Invoice: { subscription_id: sampleId("subscription"), blocks: true, payments: [], credit_notes: [] },
    IssuedKey: key,
    Message: { status: "delivered" },
    Movement: { invoice_id: sampleId("invoice") },
    OpeningBalance: { invoice_id: sampleId("invoice") },
    PaymentInstructions: { reference: "RF18539007547034" },
    Plan: { ...plan, meters: [meter] },
    PortalLink: { url: `https://billing.example.com/portal/${TOKEN.slice(-16)}?token=${TOKEN}` },
    Position: { ...position, subscription: { last_day: day(29), renews: true }, waiting: { amount: 0 } },
    Slip: slip,
    SlipForReview: slip,
    StatementReport: {
      id: sampleId("statement"),
      format: "csv",
      credits: 1,
      imported: 1,
      matched: 1,
      credit_total: 54_000,
      skipped: [],
      warnings: [],
    },
    Subscription: subscription,
    Usage: { from: day(0), meters: [{ ...meter, used: 130, amount: 1500 }] },
    UsageRecorded: { recorded: 1 },

    applied: { balance: 0, invoice_id: sampleId("invoice") },
    bank: { name: "Bank of Maldives" },
    billing: { ...entitlement, tier: "kv" },
    card: { brand: "visa", last4: "4242", exp_month: 8, exp_year: 2031 },
    customer: unpaid,
    entitlement,
    sample: { payer: "CORAL RENTALS", text: "RF18 5390 0754 7034" },
    subscription,
    suggestions: { reason: "The payer's name is theirs." },
    totals: { credits: 1, credit_total: 54_000 },

    account: { ...unpaid, chased: 54_000, blocks_at: time(21) },
    "add-ons": addOn,
    apps: app,
    cash: inBoth({ received: 54_000, collected: 54_000 }),
    charges: { ...setUp, amount: 50_000 },
    coupons: coupon,
    emails: { kind: "verify", status: "sent", to: fields.email, subject: "Confirm your email address" },
    "credit-notes": { amount: 5400 },
    extend: { due_on: day(30) },
    "event-types": about("An order has left the warehouse."),
    keys: key,
    mrr: inBoth({ opening: 450_000, new: 50_000, closing: 500_000, customers: 10 }),
    notifications: { link: "/billing", type: "invoice.paid", text: "Invoice 14 is paid." },
    plans: plan,
    properties: { name: "Orchid House" },
    records: record,
    tax: inBoth({ invoiced_net: 50_000, invoiced_tax: 4000 }),
    trials: inBoth({ trials: 4, converted: 3, lost: 1, conversion_percent: 75 }),
    usage: record,
    webhooks: { received: true },
  };

  /** Optional fields worth showing in a POST to a path with this last segment. */
  const requests: Record<string, Sample> = {
    "add-ons": { amount: addOn.amount, limits: addOn.limits },
    "change-plan": { plan: plan.code },
    charges: setUp,
    coupons: { percent_off: coupon.percent_off, periods: coupon.periods },
    customers: { email: fields.email, plan: fields.plan },
    endpoints: { ...about(endpoint.description), event_types: endpoint.event_types },
    events: { external_ref: fields.external_ref },
    invoices: { lines: [setUp] },
    keys: { role: key.role },
    plans: {
      amount: plan.amount,
      meters: [meter],
      trial_days: plan.trial_days,
      tax_percent: 8,
      features: fields.features,
      limits: fields.limits,
    },
    "preview-change": { plan: plan.code },
    trial: { trial_end: day(30) },
  };

  /** What a POST to a path with this last segment leaves different, in the fields that its answer has. */
  const outcomes: Record<string, Sample> = {
    approve: { status: "approved", payment_id: sampleId("payment"), reviewed_at: time(0), reviewed_by: key.name },
    cancel: { cancel_at_period_end: true },
    "change-plan": { plan: plan.code, previous_plan: fields.plan },
    "credit-notes": { credited: 5400, balance: 48_600, credit_notes: [{}] },
    coupon: { coupon: { ...coupon, periods_left: 3 } },
    disable: { status: "disabled", disabled_reason: "manual" },
    extend: { due_on: day(30) },
    "grant-access": { temporary_access: {} },
    ignore: { status: "ignored" },
    invoices: {
      kind: "one_off",
      subscription_id: null,
      blocks: false,
      period_start: null,
      period_end: null,
      lines: [{ ...lines[0], ...setUp, kind: "charge" }, lines[1]],
    },
    logout: { logged_out: true },
    match: {
      status: "matched",
      customer_id: sampleId("customer"),
      remaining: 0,
      suggestions: [],
      parts: [{ basis: "person" }],
    },
    recover: { queued: 90, recovered: 90 },
    "remove-card": { card: null },
    reject: { status: "rejected", reason: fields.reason, reviewed_at: time(0), reviewed_by: key.name },
    reverse: { reversed_at: time(0), reversal_reason: fields.reason },
    revoke: { revoked_at: time(0), revoked: 1 },
    "rotate-secret": { previous_expires_at: time(1) },
    trial: { status: "trialing", trial_end: day(30) },
    void: { status: "void", balance: 0, voided_by: { ...creditNote, id: sampleId("creditnote"), voids: true } },
    "write-off": { status: "uncollectible", written_off: 54_000, balance: 0 },
  };

  return { fields, places, requests, outcomes, today: day(0), midnight: time(0) };
}
export type Samples = ReturnType<typeof samplesAt>;

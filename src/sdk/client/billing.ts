import * as z from "zod";
import * as api from "../contract/index.ts";
import { type AdminQuery, fill, type In, type MethodMakers, type Query } from "./methods.ts";
import { json, type RequestOptions as Options, type Reader } from "./transport.ts";

const readCreated: Reader<api.Customer & { created: boolean }> = (answer) => {
  const customer = json(api.Customer)(answer);
  return customer && { ...customer, created: answer.status === 201 };
};
type WithReason = In<typeof api.WithReason>;

export function billingMethods(makers: MethodMakers) {
  const { request, query, queryOf, text, list, listOf, send, sendOf, readOf, getOf, postOf, fileOf, get } = makers;
  return {
    plans: {
      list: list()("/v1/plans", api.Plan),
      get: getOf("/v1/plans/{}", api.Plan),
      create: send<In<typeof api.NewPlan>>()("/v1/plans", api.Plan),
      update: sendOf<In<typeof api.PlanChanges>>("PATCH")("/v1/plans/{}", api.Plan),
    },
    addOns: {
      list: list()("/v1/add-ons", api.AddOn),
      get: getOf("/v1/add-ons/{}", api.AddOn),
      create: send<In<typeof api.NewAddOn>>()("/v1/add-ons", api.AddOn),
      update: sendOf<In<typeof api.AddOnChanges>>("PATCH")("/v1/add-ons/{}", api.AddOn),
    },
    coupons: {
      list: list()("/v1/coupons", api.Coupon),
      get: getOf("/v1/coupons/{}", api.Coupon),
      create: send<In<typeof api.NewCoupon>>()("/v1/coupons", api.Coupon),
      update: sendOf<In<typeof api.CouponChanges>>("PATCH")("/v1/coupons/{}", api.Coupon),
    },
    /** By the customer's `external_ref`, but for a batch. */
    usage: {
      record: sendOf<In<typeof api.NewUsage>>()("/v1/customers/{}/usage", api.UsageRecorded),
      recordBatch: send<In<typeof api.UsageBatch>>()("/v1/usage", api.UsageRecorded),
      get: getOf("/v1/customers/{}/usage", api.Usage),
      withdraw: sendOf<api.UsageRecordKey>()("/v1/customers/{}/usage/withdraw", api.UsageRecord),
      records: listOf<Query<api.UsageRecordQuery>>()("/v1/customers/{}/usage/records", api.UsageRecord),
    },
    /** What waits for a customer's next invoice, by their `external_ref`. */
    charges: {
      create: sendOf<In<typeof api.NewCharge>>()("/v1/customers/{}/charges", api.WaitingCharge),
      list: getOf("/v1/customers/{}/charges", api.Page(api.WaitingCharge)),
      delete: async (ref: string, id: string, options?: Options) =>
        readOf("DELETE", fill("/v1/customers/{}/charges/{}", ref), json(z.object({ id: z.string() })))(id, options),
    },
    /** By `external_ref`. */
    customers: {
      /** `created` is false where the customer was there already, and nothing changed. */
      create: (body: In<typeof api.NewCustomer>, options?: Options) =>
        request("POST", "/v1/customers", body, readCreated, options),
      list: query<Query<api.CustomerQuery>>()("/v1/customers", api.ModePage(api.Customer)),
      get: getOf("/v1/customers/{}", api.Customer),
      update: sendOf<In<typeof api.CustomerChanges>>("PATCH")("/v1/customers/{}", api.Customer),
      invoices: listOf<Query<api.InvoiceQuery>>()("/v1/customers/{}/invoices", api.Invoice),
      nextInvoice: getOf("/v1/customers/{}/next-invoice", api.NextInvoice),
      payments: listOf()("/v1/customers/{}/payments", api.Payment),
      slips: listOf<Query<api.SlipQuery>>()("/v1/customers/{}/slips", api.Slip),
      emails: listOf()("/v1/customers/{}/emails", api.EmailRecord),
      checkout: sendOf<In<typeof api.NewCheckout>>()("/v1/customers/{}/checkout", api.Checkout),
      card: getOf("/v1/customers/{}/card", api.CardOnFile),
      removeCard: postOf("/v1/customers/{}/remove-card", api.CardOnFile),
      cardCharges: listOf()("/v1/customers/{}/card-charges", api.CardCharge),
      position: getOf("/v1/customers/{}/position", api.Position),
      paymentInstructions: getOf("/v1/customers/{}/payment-instructions", api.PaymentInstructions),
      balance: queryOf<Query<api.BalanceQuery>>()("/v1/customers/{}/balance", api.Balance),
      statement: queryOf<Query<api.DateRange>>()("/v1/customers/{}/statement", api.AccountStatement),
      /** A debt from before these books. Credit takes `accounts.openingBalance`. */
      openingBalance: sendOf<In<typeof api.NewOpeningBalance>>()(
        "/v1/customers/{}/opening-balance",
        api.OpeningBalance,
      ),
      setClock: sendOf<In<typeof api.ClockMove>>()("/v1/customers/{}/clock", api.Customer),
      /** Moves every customer of a sandbox app. Call it again while any are `remaining`. */
      setAllClocks: send<In<typeof api.ClockMove>>()("/v1/app/clock", api.AppClock),
      /** A ZIP archive. */
      personalData: fileOf("/v1/customers/{}/personal-data"),
      erase: sendOf<In<typeof api.Erasure>>()("/v1/customers/{}/erase", api.Customer),
    },
    /** Admin: any app's customer, by its id. */
    accounts: {
      get: getOf("/v1/accounts/{}", api.Customer),
      audit: listOf()("/v1/accounts/{}/audit", api.AccountChange),
      movements: listOf()("/v1/accounts/{}/movements", api.Movement),
      statement: queryOf<Query<api.DateRange>>()("/v1/accounts/{}/statement", api.AccountStatement),
      statementCsv: async (id: string, range?: Query<api.DateRange>, options?: Options) =>
        text(fill("/v1/accounts/{}/statement.csv", id), range, options),
      openingBalance: sendOf<In<typeof api.NewOpeningBalance>>()("/v1/accounts/{}/opening-balance", api.OpeningBalance),
      correctImport: sendOf<In<typeof api.ImportCorrection>>()("/v1/accounts/{}/correct-import", api.Effect),
      previewImportCorrection: sendOf<In<typeof api.ImportCorrection>>()(
        "/v1/accounts/{}/preview-import-correction",
        api.Effect,
      ),
      grantAccess: sendOf<In<typeof api.TemporaryAccess>>()("/v1/accounts/{}/grant-access", api.Customer),
      endAccess: postOf("/v1/accounts/{}/end-access", api.Customer),
      personalData: fileOf("/v1/accounts/{}/personal-data"),
      erase: sendOf<In<typeof api.Erasure>>()("/v1/accounts/{}/erase", api.Customer),
    },
    subscriptions: {
      /** It and `preview` take the customer's `external_ref`. The rest take the subscription's id. */
      create: sendOf<In<typeof api.NewSubscription>>()("/v1/customers/{}/subscriptions", api.Subscription),
      preview: sendOf<In<typeof api.NewSubscription>>()("/v1/customers/{}/preview-subscription", api.Effect),
      get: getOf("/v1/subscriptions/{}", api.Subscription),
      cancel: sendOf<In<typeof api.Cancellation>>()("/v1/subscriptions/{}/cancel", api.Subscription),
      undoCancel: postOf("/v1/subscriptions/{}/undo-cancel", api.Subscription),
      changePlan: sendOf<In<typeof api.PlanChange>>()("/v1/subscriptions/{}/change-plan", api.Subscription),
      previewChange: sendOf<In<typeof api.PlanChange>>()("/v1/subscriptions/{}/preview-change", api.Effect),
      setCoupon: sendOf<In<typeof api.CouponChoice>>()("/v1/subscriptions/{}/coupon", api.Subscription),
      moveTrialEnd: sendOf<In<typeof api.TrialChange>>()("/v1/subscriptions/{}/trial", api.Subscription),
      undoChange: postOf("/v1/subscriptions/{}/undo-change", api.Subscription),
    },
    invoices: {
      /** A one-off invoice. It takes the customer's `external_ref`, and the rest take the invoice's id. */
      create: sendOf<In<typeof api.NewInvoice>>()("/v1/customers/{}/invoices", api.Invoice),
      get: getOf("/v1/invoices/{}", api.Invoice),
      toPay: getOf("/v1/invoices/{}/to-pay", api.Invoice),
      pdf: fileOf("/v1/invoices/{}/pdf"),
      list: query<AdminQuery<api.InvoiceQuery>>()("/v1/invoices", api.ModePage(api.Invoice)),
      void: sendOf<WithReason>()("/v1/invoices/{}/void", api.Invoice),
      reissue: sendOf<WithReason>()("/v1/invoices/{}/reissue", api.Invoice),
      writeOff: sendOf<WithReason>()("/v1/invoices/{}/write-off", api.Invoice),
      credit: sendOf<In<typeof api.NewCreditNote>>()("/v1/invoices/{}/credit-notes", api.Invoice),
      extend: sendOf<In<typeof api.DueDateChange>>()("/v1/invoices/{}/extend", api.Invoice),
    },
    creditNotes: {
      get: getOf("/v1/credit-notes/{}", api.CreditNote),
      pdf: fileOf("/v1/credit-notes/{}/pdf"),
      list: query<AdminQuery<api.PageQuery>>()("/v1/credit-notes", api.ModePage(api.CreditNote)),
    },
    payments: {
      refundToCard: sendOf<In<typeof api.CardRefund>>()("/v1/payments/{}/refund", api.RefundToCard),
      create: send<In<typeof api.NewPayment>>()("/v1/payments", api.Payment),
      list: query<Query<api.PaymentQuery>>()("/v1/payments", api.ModePage(api.Payment)),
      get: getOf("/v1/payments/{}", api.Payment),
      /** Its receipt. */
      pdf: fileOf("/v1/payments/{}/pdf"),
      reverse: sendOf<WithReason>()("/v1/payments/{}/reverse", api.Payment),
      keep: sendOf<WithReason>()("/v1/payments/{}/keep", api.Payment),
    },
    refunds: {
      create: send<In<typeof api.NewRefund>>()("/v1/refunds", api.Refund),
      list: query<AdminQuery<api.PageQuery>>()("/v1/refunds", api.ModePage(api.Refund)),
      get: getOf("/v1/refunds/{}", api.Refund),
      reverse: sendOf<api.RefundReversal>()("/v1/refunds/{}/reverse", api.Refund),
    },
    statements: {
      /** A large file takes longer than the default `timeoutMs`. Each line counts once, so it can be sent again. */
      async import({ file, ...fields }: api.StatementFields & { file: Blob }, options?: Options) {
        const form = new FormData();
        form.set("file", file, "statement");
        for (const [name, value] of Object.entries(fields)) {
          if (value !== undefined) form.set(name, typeof value === "string" ? value : JSON.stringify(value));
        }
        return request("POST", "/v1/statements", form, json(api.StatementReport), options);
      },
      continue: postOf("/v1/statements/{}/continue", api.StatementProgress),
    },
    transfers: {
      list: list<Query<api.TransferQuery>>()("/v1/transfers", api.BankTransfer),
      get: getOf("/v1/transfers/{}", api.BankTransfer),
      match: sendOf<api.TransferMatch>()("/v1/transfers/{}/match", api.BankTransfer),
      unmatch: postOf("/v1/transfers/{}/unmatch", api.BankTransfer),
      ignore: postOf("/v1/transfers/{}/ignore", api.BankTransfer),
    },
    slips: {
      async upload(
        externalRef: string,
        { file, amount, reference }: { file: Blob; amount: number; reference?: string },
        options?: Options,
      ) {
        const form = new FormData();
        form.set("file", file, "slip");
        form.set("amount", String(amount));
        if (reference) form.set("reference", reference);
        return request("POST", fill("/v1/customers/{}/slips", externalRef), form, json(api.Slip), options);
      },
      /** With `status: "pending"`, the review queue: blocked customers first. */
      list: query<AdminQuery<api.SlipQuery>>()("/v1/slips", api.ModePage(api.SlipForReview)),
      get: getOf("/v1/slips/{}", api.SlipForReview),
      file: fileOf("/v1/slips/{}/file"),
      preview: sendOf<Partial<api.Transfer>>()("/v1/slips/{}/preview", api.ApprovalPreview),
      approve: sendOf<api.Transfer>()("/v1/slips/{}/approve", api.Slip),
      reject: sendOf<WithReason>()("/v1/slips/{}/reject", api.Slip),
    },
    portalLinks: {
      create: send<In<typeof api.NewPortalLink>>()("/v1/portal-links", api.PortalLink),
      revoke: postOf("/v1/portal-links/{}/revoke", api.RevokedLinks),
      revokeAll: send<In<typeof api.LinkRevocation>>()("/v1/portal-links/revoke", api.RevokedLinks),
    },
    reports: {
      /** Who is blocked now, or will be within `days` if nothing is paid. */
      blocked: list<Query<api.BlockedQuery>>()("/v1/reports/blocked", api.Customer),
      summary: get("/v1/reports/summary", json(api.BillingSummary)),
      mrr: query<Query<api.ReportQuery>>()("/v1/reports/mrr", api.MrrReport),
      trials: query<Query<api.ReportQuery>>()("/v1/reports/trials", api.TrialReport),
      cash: query<Query<api.ReportQuery>>()("/v1/reports/cash", api.CashReport),
      tax: query<Query<api.ReportQuery>>()("/v1/reports/tax", api.TaxReport),
      agedDebt: query<Query<api.AgedDebtQuery>>()("/v1/reports/aged-debt", api.AgedDebt),
      /** In hledger's format. This and the next two give the file's text. */
      journal: (filters?: Query<api.JournalQuery>, options?: Options) => text("/v1/reports/journal", filters, options),
      csv: async (
        report: "mrr" | "trials" | "cash" | "tax" | "aged-debt",
        filters?: Query<api.ReportQuery & Pick<api.AgedDebtQuery, "on">>,
        options?: Options,
      ) => text(fill("/v1/reports/{}.csv", report), filters, options),
      export: async (name: api.ExportName, filters?: Query<api.ExportQuery>, options?: Options) =>
        text(fill("/v1/exports/{}.csv", name), filters, options),
    },
  };
}

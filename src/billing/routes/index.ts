import { bankRoutes } from "../bank/routes.ts";
import { positionRoutes } from "../position/routes.ts";
import { reportRoutes } from "../reports/routes.ts";
import { cardRoutes } from "./cards.ts";
import { chargeRoutes } from "./charges.ts";
import { couponRoutes } from "./coupons.ts";
import { creditNoteRoutes } from "./credit-notes.ts";
import { customerRoutes } from "./customers.ts";
import { emailRoutes } from "./emails.ts";
import { importRoutes } from "./imports.ts";
import { invoiceRoutes } from "./invoices.ts";
import { paymentRoutes } from "./payments.ts";
import { pdfRoutes } from "./pdfs.ts";
import { planRoutes } from "./plans.ts";
import { refundRoutes } from "./refunds.ts";
import { slipRoutes } from "./slips.ts";
import { subscriptionRoutes } from "./subscriptions.ts";
import { usageRoutes } from "./usage.ts";

export const billingRoutes = [
  ...planRoutes,
  ...couponRoutes,
  ...customerRoutes,
  ...importRoutes,
  ...subscriptionRoutes,
  ...positionRoutes,
  ...usageRoutes,
  ...invoiceRoutes,
  ...chargeRoutes,
  ...creditNoteRoutes,
  ...pdfRoutes,
  ...paymentRoutes,
  ...refundRoutes,
  ...slipRoutes,
  ...bankRoutes,
  ...reportRoutes,
  ...emailRoutes,
  ...cardRoutes,
];

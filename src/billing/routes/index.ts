import { customerRoutes } from "./customers.ts";
import { invoiceRoutes } from "./invoices.ts";
import { paymentRoutes } from "./payments.ts";
import { planRoutes } from "./plans.ts";
import { slipRoutes } from "./slips.ts";
import { subscriptionRoutes } from "./subscriptions.ts";

export const billingRoutes = [
  ...planRoutes,
  ...customerRoutes,
  ...subscriptionRoutes,
  ...invoiceRoutes,
  ...paymentRoutes,
  ...slipRoutes,
];

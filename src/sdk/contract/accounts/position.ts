import * as z from "zod";
import { InvoiceKind } from "../books/invoices.ts";
import { Slip } from "../books/slips.ts";
import { CalendarDate, Timestamp } from "../common.ts";
import { BillingStatus, EnforcementMode } from "../entitlement.ts";
import { Money } from "../money.ts";

const OpenInvoice = z.object({
  id: z.string(),
  printed_number: z.string(),
  kind: InvoiceKind,
  balance: Money,
  due_on: CalendarDate,
});

const NextFine = z.object({
  amount: Money,
  on: CalendarDate.meta({ description: "The day when it is added." }),
  pay_by: CalendarDate.meta({ description: "The last day for money to reach the bank. A slip's hold can outlast it." }),
});

const Pause = z.object({
  cause: z.enum(["unpaid", "no_subscription"]),
  on: CalendarDate.nullable().meta({ description: "The day when writes will stop. Null once they have." }),
  to_pay: Money.meta({
    description: "What would avert or end it. With `no_subscription`, what must be paid before a new one can start.",
  }),
  then_invoiced: Money.meta({ description: "For the period that paying `to_pay` would start." }),
});

const SlipOutcome = Slip.pick({ id: true, status: true, amount: true, reason: true, created_at: true }).extend({
  received: Money.nullable().meta({ description: "What its approval counted: 0 if that was reversed since." }),
});

export const PositionNotice = z.object({
  tone: z.enum(["info", "warn", "bad"]),
  title: z.string(),
  text: z.string().meta({ description: "What follows the title. A line break starts a paragraph." }),
  brief: z.string().meta({ description: "A shorter one that stands alone, for a message." }),
});
export type PositionNotice = z.infer<typeof PositionNotice>;

export const Position = z
  .object({
    as_of: Timestamp.meta({ description: "By the customer's clock." }),
    today: CalendarDate,
    status: BillingStatus,
    allowed: z.boolean(),
    enforcement: EnforcementMode,
    currency: z.string(),
    owed: Money.meta({ description: "On open invoices. Slips that wait are not taken off." }),
    credit: Money,
    invoices: z.array(OpenInvoice).meta({ description: "What is owed, by due date: the first 20." }),
    overdue: z.boolean().meta({ description: "Whether an invoice is late. A fine or a small shortfall never is." }),
    next_fine: NextFine.nullable().meta({ description: "On what is owed now, if nothing is paid." }),
    pause: Pause.nullable().meta({
      description: "The pause in force, or the next that today's debt or a cancellation brings if nothing is done.",
    }),
    subscription: z
      .object({
        plan: z.string(),
        last_day: CalendarDate.nullable().meta({ description: "Of the period. Null while none is running." }),
        trial: z.boolean(),
        renews: z.boolean(),
      })
      .nullable()
      .meta({ description: "Null once it has ended." }),
    waiting: z.object({
      slips: z.int(),
      amount: Money.meta({ description: "What those slips claim." }),
      covers: z.boolean().meta({ description: "Whether that would settle every invoice that can be late." }),
    }),
    slips: z.array(SlipOutcome).meta({ description: "The latest three, newest first." }),
    review: SlipOutcome.nullable().meta({
      description: "The slip that was reviewed last, while it is the latest news of a debt that still stands.",
    }),
    card: z.enum(["idle", "charging", "failed"]).meta({ description: "How a saved card stands with what is owed." }),
    notice: PositionNotice.nullable().meta({ description: "All this in words. Null where there is nothing to tell." }),
  })
  .meta({ id: "Position", description: "Where a customer stands, and what will happen if they do nothing." });
export type Position = z.infer<typeof Position>;
export type PositionFacts = Omit<Position, "notice">;

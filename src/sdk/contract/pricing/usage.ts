import * as z from "zod";
import { CalendarDate, ExternalRef, PageQuery, Text, Timestamp } from "../common.ts";
import { Money } from "../money.ts";
import { Code, Meter } from "./plans.ts";

export const MAX_USAGE_BATCH = 1000;

export const UsageRecordKey = z.strictObject({
  id: Text(128).meta({ description: "Your own. It counts once for each customer and meter." }),
  meter: Code,
});
export type UsageRecordKey = z.infer<typeof UsageRecordKey>;

export const NewUsage = UsageRecordKey.extend({
  quantity: z.int().min(0).max(1e12),
  at: Timestamp.optional().meta({ description: "When it was used. By default now, by the customer's clock." }),
});
export type NewUsage = z.infer<typeof NewUsage>;

export const UsageBatch = z.strictObject({
  records: z
    .array(NewUsage.extend({ external_ref: ExternalRef }))
    .min(1)
    .max(MAX_USAGE_BATCH),
});

export const UsageRecord = z
  .object({ id: z.string(), meter: z.string(), day: CalendarDate, quantity: z.int(), recorded_at: Timestamp })
  .meta({ id: "UsageRecord" });
export type UsageRecord = z.infer<typeof UsageRecord>;

export const UsageRecordQuery = PageQuery.omit({ order: true }).extend({ meter: Code.optional() });
export type UsageRecordQuery = z.infer<typeof UsageRecordQuery>;

export const UsageRecorded = z.object({ recorded: z.int(), duplicates: z.int() }).meta({ id: "UsageRecorded" });
export type UsageRecorded = z.infer<typeof UsageRecorded>;

export const Usage = z
  .object({
    from: CalendarDate.nullable().meta({ description: "The period's first day. Null where nothing is metered." }),
    currency: z.string().nullable(),
    meters: z.array(
      z.object({
        ...Meter.shape,
        used: z.int(),
        priced: z.int().meta({ description: "How much of that was priced at a change of plan or a cancellation." }),
        amount: Money.meta({ description: "What the rest costs so far, before any discount." }),
      }),
    ),
  })
  .meta({ id: "Usage" });
export type Usage = z.infer<typeof Usage>;

import * as z from "zod";
import { Timestamp } from "../common.ts";

export const EmailStatus = z.enum(["waiting", "sent", "previewed", "skipped", "failed"]).meta({
  description: "`previewed` was written but not sent, as in a sandbox. `skipped` was no longer worth sending.",
});
export type EmailStatus = z.infer<typeof EmailStatus>;

export const EmailRecord = z
  .object({
    id: z.string(),
    customer_id: z.string(),
    kind: z.string().meta({ description: "Such as `invoice`, `reminder` or `receipt`." }),
    status: EmailStatus,
    to: z.string().nullable().meta({ description: "Null until the first try, as are the next two." }),
    subject: z.string().nullable(),
    text: z.string().nullable(),
    attachments: z.array(z.string()).meta({ description: "The documents that it carries as PDFs." }),
    note: z.string().nullable().meta({ description: "Why it was not sent, or why the last try failed." }),
    attempts: z.int(),
    created_at: Timestamp,
    next_try_at: Timestamp.nullable(),
    finished_at: Timestamp.nullable(),
  })
  .meta({ id: "Email" });
export type EmailRecord = z.infer<typeof EmailRecord>;

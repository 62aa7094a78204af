import * as z from "zod";

export const Erasure = z.strictObject({
  drop_undelivered: z.boolean().default(false).meta({
    description: "Erase even where the app has yet to receive some events about the customer. It then never will.",
  }),
});
export type Erasure = z.infer<typeof Erasure>;

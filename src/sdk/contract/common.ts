import * as z from "zod";

export const MAX_PAGE_SIZE = 100;

export const Timestamp = z.iso.datetime({ offset: true }).meta({ description: "RFC 3339." });
export const CalendarDate = z.iso.date().meta({ description: "A date in the billing time zone." });

/** One line of someone's words. Control characters and broken Unicode would not survive storage. */
export const Text = (maxLength: number) =>
  z
    .string()
    .trim()
    .min(1)
    .max(maxLength)
    .refine((text) => !/[\p{Cc}\p{Cs}]/u.test(text), "Must be one line of text, with no control characters");

/** Any script may be used. zod's pattern leaves the domain unchecked, which is where most slips of the finger are. */
export const Email = z
  .email({ pattern: z.regexes.unicodeEmail, abort: true })
  .max(254)
  .refine(
    (email) => /^[^\p{C}]+@(?:[\p{L}\p{M}\p{N}-]+\.)+[\p{L}\p{M}\p{N}-]{2,}$/u.test(email),
    "Invalid email address",
  );

export const ExternalRef = Text(128)
  .refine((ref) => ref !== "." && ref !== "..", "Must be usable as a segment of a URL path")
  .meta({ description: "Your own id for the customer. Spaces around it do not count." });

export const PageQuery = z.object({
  limit: z.coerce.number().int().min(1).max(MAX_PAGE_SIZE).default(50),
  after: z.string().max(200).optional().meta({ description: "The `next_cursor` of the page before." }),
  order: z.enum(["oldest", "newest"]).default("oldest").meta({ description: "Which end of the list comes first." }),
});
export type PageQuery = z.infer<typeof PageQuery>;

export interface Page<Item> {
  data: Item[];
  next_cursor: string | null;
}
export const Page = <Item extends z.ZodType>(item: Item) =>
  z.object({ data: z.array(item), next_cursor: z.string().nullable() });

export const Mode = z.enum(["live", "sandbox"]);
export type Mode = z.infer<typeof Mode>;

/** A page of a list that spans apps, which are all live or all sandboxes. */
export const ModePage = <Item extends z.ZodType>(item: Item) => Page(item).extend({ mode: Mode });

export const ProblemDocument = z
  .looseObject({
    type: z.string(),
    title: z.string(),
    status: z.int(),
    code: z.string().meta({ description: "Stable: branch on this." }),
    detail: z.string(),
    request_id: z.string().optional(),
  })
  .meta({ id: "Problem", description: "RFC 9457 problem details." });
export type ProblemDocument = z.infer<typeof ProblemDocument>;

import * as z from "zod";
import { adminKey } from "../../identity/guards.ts";
import { routesBehind } from "../../platform/http/route.ts";
import {
  BankTransfer,
  StatementProgress,
  StatementReport,
  TransferMatch,
  TransferQuery,
} from "../../sdk/contract/books/statements.ts";
import { Page } from "../../sdk/contract/common.ts";
import type { BillingDeps } from "../deps.ts";
import { ignoreTransfer, matchTransfer, unmatchTransfer } from "./decisions.ts";
import { MAX_STATEMENT_BYTES } from "./formats/read.ts";
import { Columns, StatementOptions } from "./formats/types.ts";
import { continueImport, importUpload, readUpload } from "./import/import.ts";
import { getTransfer, listTransfers } from "./queue.ts";
import { scopeFor } from "./scope.ts";

/** The file, and room for the form around it. */
export const MAX_STATEMENT_FORM_BYTES = MAX_STATEMENT_BYTES + 64 * 1024;

const JsonText = z.string().transform((text, context): unknown => {
  try {
    return JSON.parse(text);
  } catch {
    context.addIssue({ code: "custom", message: 'Must be JSON, such as {"date": 0, "amount": "Paid in"}' });
    return z.NEVER;
  }
});

/** Strict, because a misspelt `dry_run` or `app_id` would otherwise move real money. */
export const NewStatement = z.strictObject({
  ...StatementOptions.shape,
  file: z
    .file("Must be a file")
    .meta({ type: "string", format: "binary", description: "CSV, camt.053, camt.054, MT940 or OFX, up to 20 MiB." }),
  app_id: z.string().min(1).max(100).optional().meta({ description: "A sandbox app. By default, every live app." }),
  dry_run: z.stringbool().optional().meta({ description: "`true` gives the same figures, and stores nothing." }),
  columns: JsonText.pipe(Columns).optional().meta({
    description:
      "For a CSV, JSON with `date`, `amount` or `credit`, `text`, `payer`, `reference` and more, each a heading or a number from 0.",
  }),
});

const admin = routesBehind(adminKey<BillingDeps>(), "Bank statements");
const decision = { method: "post", response: BankTransfer } as const;

export const bankRoutes = [
  admin(
    {
      method: "post",
      path: "/v1/statements",
      summary: "Import a bank statement, and match its credits",
      description:
        "Each line counts once, so a file can be sent again. Where `pending` is not 0, cron matches the rest.",
      accepts: "form",
      maxBytes: MAX_STATEMENT_FORM_BYTES,
      body: NewStatement,
      response: StatementReport,
      refusals: {
        404: "`app_not_found`",
        413: "`body_too_large`, `statement_too_large`",
        422: "`statement_unclear`, whose `needs` names the field to give; `statement_unreadable`",
      },
    },
    async (call, { body, incoming }) => {
      const upload = await readUpload(call, await (body.file as File).bytes(), body);
      // A Worker has no memory for a spare copy of the file.
      for (const fields of [body, await incoming.form()]) Reflect.deleteProperty(fields, "file");
      return importUpload(call, upload, body.dry_run ?? false);
    },
  ),
  admin(
    {
      method: "post",
      path: "/v1/statements/{id}/continue",
      summary: "Match more of a large import, without waiting for cron",
      response: StatementProgress,
    },
    (call, { params }) => continueImport(call, params.id),
  ),
  admin(
    {
      method: "get",
      path: "/v1/transfers",
      summary: "List the lines of imported statements",
      description: "With `status=unmatched`, this is the queue.",
      query: TransferQuery,
      response: Page(BankTransfer),
    },
    async (call, { query }) => listTransfers(call, await scopeFor(call, query.app_id), query),
  ),
  admin(
    { method: "get", path: "/v1/transfers/{id}", summary: "Get a transfer", response: BankTransfer },
    (call, { params }) => getTransfer(call, params.id),
  ),
  admin(
    {
      ...decision,
      path: "/v1/transfers/{id}/match",
      summary: "Give a transfer, or a part of it, to a customer",
      description:
        "A payment of theirs that is this money already is only linked. Matching a reversal reverses their payment.",
      body: TransferMatch,
      refusals: { 409: "`transfer_matched`, `maybe_recorded`, `currency_mismatch`, `nothing_to_reverse`" },
    },
    (call, { params, body }) => matchTransfer(call, params.id, body),
  ),
  admin(
    {
      ...decision,
      path: "/v1/transfers/{id}/unmatch",
      summary: "Put a transfer back in the queue, and reverse the payments made of it",
      refusals: { 409: "`payment_refunded`, `payment_reversed`" },
    },
    (call, { params }) => unmatchTransfer(call, params.id),
  ),
  admin(
    {
      ...decision,
      path: "/v1/transfers/{id}/ignore",
      summary: "Say that a transfer is no customer's",
      refusals: { 409: "`transfer_matched`" },
    },
    (call, { params }) => ignoreTransfer(call, params.id),
  ),
];

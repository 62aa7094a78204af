import { adminKey, anyKey, appKey } from "../../identity/guards.ts";
import { routesBehind } from "../../platform/http/route.ts";
import { WithReason } from "../../sdk/contract/accounts/customers.ts";
import { AdminFilters } from "../../sdk/contract/books/invoices.ts";
import { Transfer } from "../../sdk/contract/books/payments.ts";
import {
  ApprovalPreview,
  MAX_SLIP_FORM_BYTES,
  NewSlip,
  Slip,
  SlipForReview,
  SlipQuery,
} from "../../sdk/contract/books/slips.ts";
import { ModePage, Page } from "../../sdk/contract/common.ts";
import type { BillingDeps, SlipFiles } from "../deps.ts";
import { approveSlip, getSlip, listSlips, previewApproval, rejectSlip } from "../review.ts";
import { getSlipFile, listCustomerSlips, uploadSlip } from "../slips.ts";
import { sayingMode } from "../store/mode.ts";

const own = routesBehind(appKey<BillingDeps & SlipFiles>(), "Slips");
const admin = routesBehind(adminKey<BillingDeps & SlipFiles>(), "Slips");
const either = routesBehind(anyKey<BillingDeps & SlipFiles>(), "Slips");
const review = { method: "post", response: Slip, refusals: { 409: "`slip_reviewed`" } } as const;

export const slipRoutes = [
  own(
    {
      method: "post",
      path: "/v1/customers/{external_ref}/slips",
      summary: "Upload a bank-transfer slip",
      accepts: "form",
      maxBytes: MAX_SLIP_FORM_BYTES,
      body: NewSlip,
      status: 201,
      response: Slip,
      refusals: { 409: "`too_many_slips`", 413: "`body_too_large`", 415: "`unsupported_file`" },
    },
    (call, { params, body }) => uploadSlip(call, params, body),
  ),
  own(
    {
      method: "get",
      path: "/v1/customers/{external_ref}/slips",
      summary: "List a customer's slips",
      query: SlipQuery,
      response: Page(Slip),
    },
    (call, { params, query }) => listCustomerSlips(call, params, query),
  ),
  admin(
    {
      method: "get",
      path: "/v1/slips",
      summary: "List slips",
      description: "With `status=pending`, this is the review queue: blocked customers come first.",
      query: SlipQuery.extend(AdminFilters.shape),
      response: ModePage(SlipForReview),
    },
    (call, { query }) => sayingMode(call, query, listSlips),
  ),
  admin({ method: "get", path: "/v1/slips/{id}", summary: "Get a slip", response: SlipForReview }, (call, { params }) =>
    getSlip(call, params.id),
  ),
  either(
    { method: "get", path: "/v1/slips/{id}/file", summary: "Get a slip's file", response: "*/*" },
    (call, { params }) => getSlipFile(call, params.id),
  ),
  admin(
    {
      ...review,
      path: "/v1/slips/{id}/preview",
      summary: "See what an approval would do, and change nothing",
      body: Transfer.partial(),
      response: ApprovalPreview,
    },
    (call, { params, body }) => previewApproval(call, params.id, body),
  ),
  admin(
    {
      ...review,
      path: "/v1/slips/{id}/approve",
      summary: "Approve a slip, with the bank statement's figures",
      body: Transfer,
      refusals: { 409: "`slip_reviewed`, `reference_exists`, `maybe_recorded`, `currency_mismatch`, `invoice_closed`" },
    },
    (call, { params, body }) => approveSlip(call, params.id, body),
  ),
  admin(
    { ...review, path: "/v1/slips/{id}/reject", summary: "Reject a slip", body: WithReason },
    (call, { params, body }) => rejectSlip(call, params.id, body.reason),
  ),
];

import { anyKey } from "../../identity/guards.ts";
import { routesBehind } from "../../platform/http/route.ts";
import { AdminFilters, CreditNote } from "../../sdk/contract/books/invoices.ts";
import { ModePage, PageQuery } from "../../sdk/contract/common.ts";
import type { BillingDeps } from "../deps.ts";
import { getCreditNote, listCreditNotes } from "../documents/credit-notes.ts";
import { sayingMode } from "../store/mode.ts";

const either = routesBehind(anyKey<BillingDeps>(), "Invoices");

export const creditNoteRoutes = [
  either(
    {
      method: "get",
      path: "/v1/credit-notes",
      summary: "List credit notes, those of voids too",
      query: PageQuery.extend(AdminFilters.shape),
      response: ModePage(CreditNote),
    },
    (call, { query }) => sayingMode(call, query, listCreditNotes),
  ),
  either(
    { method: "get", path: "/v1/credit-notes/{id}", summary: "Get a credit note", response: CreditNote },
    (call, { params }) => getCreditNote(call, params.id),
  ),
];

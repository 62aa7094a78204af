import { and, eq } from "drizzle-orm";
import { filetypemime, register } from "magic-bytes.js";
import type * as z from "zod";
import { paging, toPage } from "../platform/db/paging.ts";
import { found, Problem } from "../platform/http/problem.ts";
import { sha256 } from "../platform/ids.ts";
import { timestamp } from "../platform/time.ts";
import { MAX_SLIP_BYTES, type NewSlip, type Slip, type SlipQuery } from "../sdk/contract/books/slips.ts";
import { MATCHER, settleNow } from "./bank/matching/settle.ts";
import { findOnStatements, paymentProved, reconsider } from "./bank/typed.ts";
import type { Command } from "./core/books.ts";
import { approveAsPaid, assertRoomForSlip, submit } from "./core/money/slips.ts";
import { getCustomer } from "./customers.ts";
import type { BooksReader, SlipFiles } from "./deps.ts";
import { customerSubject, execute } from "./store/execute.ts";
import { type BillingCall, type CustomerKey, visibleTo } from "./store/load.ts";
import { type SlipRow, slips } from "./store/schema.ts";

/** Enough of a file's start to tell its type. */
const SIGNATURE_BYTES = 64 * 1024;

const EXTENSIONS: Record<string, string> = {
  "image/jpeg": "jpg",
  "image/png": "png",
  "image/webp": "webp",
  "image/heic": "heic",
  "application/pdf": "pdf",
};

// The brand `ftypheix`, which a 10-bit HEIC photo has.
register("heif", ["0x66", "0x74", "0x79", "0x70", "0x68", "0x65", "0x69", "0x78"], { mime: "image/heif" }, 4);

/** Named by content, so a repeated upload leaves nothing extra behind. */
export const fileKey = (hash: string) => `slips/${hash}`;
export const slipFileName = ({ id, content_type }: Pick<Slip, "id" | "content_type">) =>
  `${id}.${EXTENSIONS[content_type]}`;

export function presentSlip(row: SlipRow): Slip {
  const { id, customer_id, status, amount, currency, reference, content_type, size, payment_id, reason } = row;
  const times = { reviewed_at: timestamp(row.reviewed_at), created_at: timestamp(row.created_at) };
  return { id, customer_id, status, amount, currency, reference, content_type, size, payment_id, reason, ...times };
}

/** The file's name and declared type count for nothing. */
function contentTypeOf(bytes: Uint8Array): string {
  const types = filetypemime(bytes).map((type) => type.replace("image/heif", "image/heic"));
  const type = types.find((candidate) => candidate in EXTENSIONS);
  if (type) return type;
  const seen = bytes.length === 0 ? "empty" : (types[0] ?? "none of them");
  throw new Problem(415, "unsupported_file", `A slip must be a JPEG, PNG, WebP, HEIC or PDF. This file is ${seen}.`);
}

export async function uploadSlip(
  call: BillingCall & SlipFiles,
  key: CustomerKey,
  { file, amount, reference }: z.output<typeof NewSlip>,
) {
  if (file.size > MAX_SLIP_BYTES) throw new Problem(413, "body_too_large", "A slip may be at most 10 MiB.");
  assertRoomForSlip(await getCustomer(call, key));
  const blob = file as File;
  const upload = {
    amount,
    reference: reference || null,
    size: blob.size,
    content_type: contentTypeOf(await blob.slice(0, SIGNATURE_BYTES).bytes()),
    hash: await sha256(blob),
  };
  // The file goes first, so that no row ever points at nothing.
  await call.slipFiles.put(fileKey(upload.hash), blob);
  const subject = customerSubject(call, key);
  if (!reference) return execute(call, subject, submit(upload), presentSlip);

  // Its line may have been imported already. Then it is either credited, or waits for just this claim.
  const seen = await findOnStatements(call, subject.customers, { amount, reference });
  const paid = paymentProved(seen);
  const command: Command<SlipRow> = {
    ...submit(upload),
    apply(books) {
      const slip = submit(upload).apply(books);
      return paid ? approveAsPaid(slip.id, paid.payment_id, MATCHER).apply(books) : slip;
    },
  };
  const also = reconsider(call, { amount, reference });
  const slip = await execute(call, { ...subject, since: paid?.received_on, also }, command, presentSlip);
  if (seen.waiting.length === 0) return slip;
  await settleNow(call, seen.waiting);
  return presentSlip(found(await call.db.select().from(slips).where(eq(slips.id, slip.id)).get(), "slip"));
}

export async function listCustomerSlips(call: BillingCall, key: CustomerKey, query: SlipQuery) {
  const { id } = await getCustomer(call, key);
  const { where, orderBy, limit } = paging(slips.seq, query);
  const wanted = and(where, eq(slips.customer_id, id), query.status && eq(slips.status, query.status));
  return toPage(await call.db.select().from(slips).where(wanted).orderBy(orderBy).limit(limit), query, presentSlip);
}

/** The file came from outside, so a browser is held to the type that its content showed, and keeps no copy. */
export async function getSlipFile(call: BooksReader & SlipFiles, id: string): Promise<Response> {
  const row = await call.db
    .select()
    .from(slips)
    .where(and(eq(slips.id, id), visibleTo(call, slips)))
    .get();
  const slip = found(row, "slip");
  const { body } = found(await call.slipFiles.get(fileKey(slip.hash)), "slip_file");
  return new Response(body, {
    headers: {
      "content-type": slip.content_type,
      "content-disposition": `inline; filename="${slipFileName(slip)}"`,
      "x-content-type-options": "nosniff",
      "cache-control": "private, no-store",
    },
  });
}

import type { SavedCard } from "../../sdk/contract/books/cards.ts";

/** A saved card, with the provider's ids for it and for its holder. */
export type Card = SavedCard & { id: string; holder_id: string };

/** Every amount here is in ISO 4217's minor units, whatever the provider counts in. */
export interface Sum {
  amount: number;
  currency: string;
}

export interface Order extends Sum {
  charge_id: string;
  description: string;
}

export interface Captured {
  state: "captured";
  id: string;
  amount: number;
  authorised_at: number;
  card?: Card;
  /** Those that have not failed. `refund_id` is ours, where we asked for it. */
  refunds: { id: string; amount: number; refund_id?: string }[];
  /** The `refund_id` of each of ours that has failed. */
  failed: string[];
  /** What the cardholder's bank has taken back, and not returned. */
  disputed: number;
}

/** A payment as the provider has it now. No money has moved before `captured`. */
export type Snapshot =
  | { state: "waiting" | "canceled" }
  | { state: "prepared" | "authorised"; id: string }
  | { state: "declined"; code: string }
  | Captured;

/** The provider said no, and did nothing. After any other error, it may have acted. */
export class Refused extends Error {}

export interface CardProvider {
  /** Amounts must be a multiple of this. Undefined for a currency that cannot be charged. */
  unitOf(currency: string): number | undefined;
  /** A page on which the customer authorises a payment. */
  openCheckout(
    order: Order & { email: string | null; save_card: boolean; return_url: string },
  ): Promise<{ id: string; url: string; expires_at: number }>;
  /** Makes a payment from a saved card and gives its id, without touching the card. */
  prepare(order: Order, card: Card): Promise<string>;
  /** Each of these three can succeed only once for a payment. */
  authorise(id: string): Promise<unknown>;
  capture(id: string, sum: Sum): Promise<unknown>;
  cancel(id: string): Promise<unknown>;
  /** Calls with one `refund_id` that are close in time make one refund. */
  refund(id: string, sum: Sum, refund_id: string): Promise<unknown>;
  read(ids: { provider_id: string | null; checkout_id: string | null }): Promise<Snapshot>;
  /** The payments whose refunds or disputes have changed. */
  changedSince(time: number): Promise<string[]>;
}

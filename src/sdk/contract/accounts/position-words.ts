import { INVOICE_NAMES } from "../books/invoices.ts";
import { formatMoney } from "../money.ts";
import type { PositionFacts, PositionNotice } from "./position.ts";

const DAY_MS = 86_400_000;
/** As for `subscription.trial_will_end`. */
const TRIAL_WARNING_DAYS = 3;
const INVOICES_NAMED = 3;

const dates = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short", year: "numeric", timeZone: "UTC" });
const day = (date: string) => dates.format(new Date(date));
const list = new Intl.ListFormat("en-GB");

/** Someone's own words, fenced so that Thaana keeps its direction and leaves the sentence around it alone. */
export const isolate = (text: string) => `\u2068${text.replaceAll(/[\u2066-\u2069]/g, "")}\u2069`;

const money = ({ currency }: PositionFacts, amount: number) => formatMoney(amount, currency);
const isPaused = ({ allowed, enforcement }: PositionFacts) => !allowed && enforcement === "enforce";
/** Nobody is urged to pay, or threatened, over money that is on its way. */
const isOnItsWay = ({ waiting, card }: PositionFacts) => card === "charging" || (waiting.slips > 0 && waiting.covers);

/** One thing to tell. The first that applies heads the notice, and the others follow it as sentences. */
interface Point {
  tone: PositionNotice["tone"];
  title: string;
  /** What follows the title. */
  details: (string | false)[];
}
type Teller = (position: PositionFacts) => Point | false | null;

const review: Teller = (position) => {
  const { review } = position;
  if (!review) return null;
  const slip = `Your slip for ${money(position, review.amount)}`;
  if (review.status === "rejected") {
    const reason = `The reason: ${isolate((review.reason ?? "").replace(/[.\s]+$/, ""))}.`;
    const advice = "If you did send the money, upload the slip again and do not pay twice.";
    return { tone: "bad", title: `${slip} was not accepted`, details: [reason, advice] };
  }
  return (
    review.received !== null &&
    review.received < review.amount && {
      tone: "warn",
      title: `${money(position, review.received)} received, ${money(position, position.owed)} to go`,
      details: [`${slip} was approved for the amount that reached the bank.`],
    }
  );
};

const waitingSlips: Teller = (position) => {
  const { waiting, owed } = position;
  const [slips, are] = waiting.slips === 1 ? ["slip", "is"] : ["slips", "are"];
  return (
    waiting.slips > 0 && {
      tone: waiting.covers ? "info" : "warn",
      title: `Your ${slips} for ${money(position, waiting.amount)} ${are} waiting for review`,
      details: [
        "Do not send that money again.",
        waiting.amount < owed && `That leaves ${money(position, owed - waiting.amount)} to pay.`,
      ],
    }
  );
};

const cardCharge: Teller = ({ card }) =>
  card === "charging"
    ? { tone: "info", title: "Your card is being charged", details: ["Do not pay that amount again."] }
    : card === "failed" && {
        tone: "warn",
        title: "We could not charge your saved card",
        details: ["We will not try it again for that invoice."],
      };

function wayOut(position: PositionFacts): Point["details"] {
  const { pause, waiting } = position;
  if (!pause) return [];
  const sum = money(position, pause.to_pay);
  const isSent = waiting.slips > 0 && waiting.amount >= pause.to_pay;
  if (pause.cause === "no_subscription") {
    if (pause.to_pay === 0) return ["Subscribe to carry on."];
    return [
      isSent
        ? "To carry on, subscribe again. The new period starts once your transfer is confirmed."
        : `To carry on, pay the ${sum} that is overdue and subscribe again. The debt comes first: no new period starts until it is paid.`,
    ];
  }
  return [
    isSent ? "They resume once your transfer is confirmed." : `They resume once ${sum} is paid.`,
    pause.then_invoiced > 0 && `A new period starts then, with an invoice of ${money(position, pause.then_invoiced)}.`,
  ];
}

const pauseInForce: Teller = (position) => {
  if (position.allowed) return null;
  const isUnpaid = position.pause?.cause === "unpaid";
  if (!isPaused(position)) return !isUnpaid && { tone: "warn", title: "You have no subscription", details: [] };
  const cause = isUnpaid ? "an invoice is overdue" : "you have no subscription";
  return {
    tone: "bad",
    title: `Changes are paused: ${cause}`,
    details: [...wayOut(position), "You can still read everything."],
  };
};

function whatFor(position: PositionFacts): string {
  const { invoices, today, owed } = position;
  const named = invoices.slice(0, INVOICES_NAMED);
  const parts = named.map(({ kind, printed_number, balance, due_on }) => {
    const amount = invoices.length > 1 ? `${money(position, balance)} ` : "";
    if (kind === "fine") return `${amount}for late fine #${printed_number}`;
    const name = INVOICE_NAMES[kind].toLowerCase();
    return `${amount}for ${name} #${printed_number} (${due_on < today ? "was due" : "due"} ${day(due_on)})`;
  });
  const rest = named.reduce((left, { balance }) => left - balance, owed);
  return `It is ${list.format(rest > 0 ? [...parts, `${money(position, rest)} for others`] : parts)}.`;
}

function warnings(position: PositionFacts): Point["details"] {
  const { next_fine: fine, pause, today, owed, enforcement } = position;
  const unless = (payBy: string) => `unless your payment ${payBy < today ? "reached" : "reaches"} us by ${day(payBy)}`;
  const stops = enforcement === "enforce" && pause?.cause === "unpaid" && pause.on;
  return [
    !!fine && `A late fine of ${money(position, fine.amount)} is added on ${day(fine.on)}, ${unless(fine.pay_by)}.`,
    !!stops &&
      `Unless ${pause.to_pay < owed ? money(position, pause.to_pay) : "it"} is paid, changes will be paused on ${day(stops)}.`,
  ];
}

const debt: Teller = (position) => {
  const { owed, overdue } = position;
  if (owed === 0 || isOnItsWay(position)) return null;
  const title = `You have ${money(position, owed)} to pay`;
  const isSaid = isPaused(position) && !!position.pause?.to_pay;
  const isClaimed = position.waiting.slips > 0;
  return {
    tone: overdue ? "warn" : "info",
    title: isClaimed
      ? `Until then, ${money(position, owed)} stands unpaid`
      : overdue && !isSaid
        ? `An invoice is overdue: you have ${money(position, owed)} to pay`
        : title,
    details: [whatFor(position), ...warnings(position)],
  };
};

const ending: Teller = (position) => {
  const { subscription, today, pause, allowed, enforcement } = position;
  if (!subscription?.last_day || !allowed) return null;
  const { last_day, trial, renews } = subscription;
  const daysLeft = (Date.parse(last_day) - Date.parse(today)) / DAY_MS;
  if (renews && !(trial && daysLeft < TRIAL_WARNING_DAYS)) return null;
  const thing = trial ? "trial" : "subscription";
  const title = daysLeft === 0 ? `Today is the last day of your ${thing}` : `Your ${thing} ends on ${day(last_day)}`;
  const next = dates.format(Date.parse(last_day) + DAY_MS);
  if (renews) return { tone: "info", title, details: [`Unless you cancel, your first invoice comes on ${next}.`] };
  const stops = enforcement === "enforce" && pause?.cause === "no_subscription";
  return {
    tone: daysLeft === 0 ? "warn" : "info",
    title,
    details: [stops ? `You have cancelled, so changes will be paused on ${next}.` : "You have cancelled."],
  };
};

const paragraph = (sentences: Point["details"]) => sentences.filter(Boolean).join(" ");

/** What a notice says of a slip that was rejected, or approved for less. */
export function describeReview(position: PositionFacts): string | null {
  const point = review(position);
  return point ? paragraph([`${point.title}.`, ...point.details]) : null;
}

/** Whether the subscription's end is more pressing than the debt. */
const endsFirst = (position: PositionFacts) => position.subscription?.last_day === position.today && !position.overdue;

/**
 * What to tell a customer, in English: a title for the most pressing thing, and sentences for the rest. Billing's own
 * answer has this as `notice`. Call it yourself where your app observes although billing's switch says `enforce`.
 */
export function describePosition(position: PositionFacts): PositionNotice | null {
  const tellers = [
    review,
    waitingSlips,
    cardCharge,
    pauseInForce,
    ...(endsFirst(position) ? [ending, debt] : [debt, ending]),
  ];
  const [first, ...rest] = tellers.map((tell) => tell(position)).filter((point) => !!point);
  if (!first) return null;
  const paragraphs = [first.details, ...rest.map(({ title, details }) => [`${title}.`, ...details])].map(paragraph);
  return {
    tone: first.tone,
    title: first.title,
    text: paragraphs.filter(Boolean).join("\n"),
    brief: paragraph([`${first.title}.`, ...first.details, ...rest.map(({ title }) => `${title}.`)]),
  };
}

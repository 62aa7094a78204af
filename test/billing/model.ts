// docs/billing.md for one customer, lived a day at a time. It imports nothing of Doorbell. A day is a number,
// counted from 1970.

import { keyOf, Meters, offer, toPay, total } from "./model-prices.ts";

const DAY = 86_400_000;
export const dateOf = (day) => new Date(day * DAY).toISOString().slice(0, 10);
export const dayOf = (date) => Date.parse(date) / DAY;
const percent = (amount, rate) => Math.round((amount * rate) / 100);
const anchorOf = (day) => new Date(day * DAY).getUTCDate();

function addMonths(day, months, anchor) {
  const [year, month] = [new Date(day * DAY).getUTCFullYear(), new Date(day * DAY).getUTCMonth() + months];
  return Math.min(Date.UTC(year, month, anchor), Date.UTC(year, month + 1, 0)) / DAY;
}

export const charged = (bill) => (bill.void ? 0 : bill.total - bill.credited - bill.writtenOff);
export const isCancelled = (bill) => bill.void || (bill.total > 0 && bill.credited === bill.total);

export class Model {
  bills = [];
  /** One-off invoices that block nobody. */
  gentleBills = [];
  /** Lines for the next invoice. */
  waiting = [];
  meters = new Meters();
  customer = { terms_days: null, tax_exempt: false };
  transfers = [];
  subscription = null;
  accessUntil = 0;
  writable = new Set();
  /** By day: the plans, the settings and the app's switch as the day began. */
  mornings = new Map();

  constructor(today, world) {
    Object.assign(this, { today, first: today, world });
  }

  /** Lives every day again, with each transfer on the day that it reached the bank. */
  spend() {
    const owed = this.bills.map((bill) => ({ bill, from: bill.from, left: charged(bill) }));
    owed.sort((a, b) => a.from - b.from);
    const gentle = this.gentleBills.map((bill) => ({ ...bill, isFine: true, left: bill.total }));
    const fines = [];
    const arrived = [];
    const pay = (moneys, debts, most = Infinity) => {
      for (const money of moneys) {
        for (const debt of debts) {
          const amount = Math.min(money.left, debt.left, most);
          money.left -= amount;
          debt.left -= amount;
          if (!debt.isFine) money.paid.set(debt.bill, (money.paid.get(debt.bill) ?? 0) + amount);
          if (amount > 0 && debt.isFine && money.day === this.today) this.finePaidToday = true;
        }
      }
    };
    this.finePaidToday = false;
    for (let day = this.first - 30; day <= this.today; day++) {
      const due = owed.filter(({ from }) => from <= day);
      pay(arrived, due);
      for (const debt of owed) {
        if (debt.bill.fineDay === day) fines.push({ bill: debt.bill, from: day, isFine: true, left: this.fine(debt) });
      }
      fines.push(...gentle.filter(({ from }) => from === day));
      pay(arrived, fines);
      const moneys = this.transfers.filter((transfer) => transfer.day === day && !transfer.reversed);
      for (const money of moneys) {
        Object.assign(money, { left: money.amount - money.refunded, had: money.paid, paid: new Map() });
        pay(
          [money],
          owed.filter(({ bill }) => bill === money.names),
        );
      }
      const [oldest] = [...owed, ...fines].filter(({ left }) => left > 0).sort((a, b) => a.from - b.from);
      const isTooLate = oldest?.isFine || due.some(({ bill, left }) => left > 0 && bill.fineDay <= day);
      for (const money of isTooLate ? moneys : []) {
        for (const debt of owed.filter(({ bill }) => bill !== money.names && day < bill.fineDay)) {
          if (debt.bill.issued <= day || debt.bill.fineDay <= this.today)
            pay([money], [debt], money.had?.get(debt.bill) ?? 0);
        }
      }
      const dayOwn = owed.filter(({ bill, from }) => from > day && bill.issued <= day);
      const covers = total(moneys, ({ left }) => left) >= total([...due, ...dayOwn], ({ left }) => left);
      pay(moneys, [...[...due, ...(covers ? dayOwn : [])].sort((a, b) => a.bill.due - b.bill.due), ...fines]);
      arrived.push(...moneys);
    }
    pay(arrived, [...owed, ...gentle]);
    this.balance = total([...new Set([...owed, ...fines, ...gentle])], ({ left }) => left);
    for (const bill of this.bills) {
      bill.balance = owed.find((debt) => debt.bill === bill).left;
      bill.fineBalance = fines.find((debt) => debt.bill === bill)?.left ?? 0;
    }
    this.credit = total(arrived, ({ left }) => left);
  }

  fine({ bill, left }) {
    const late = isCancelled(bill) ? 0 : left + bill.writtenOff;
    const isShort = left < charged(bill) && late <= bill.tolerance;
    bill.wasLate ||= late > 0 && !isShort;
    const rate = isShort || !this.mornings.get(bill.fineDay).fines ? 0 : bill.terms.FINE_PERCENT;
    const deserved = Math.max(0, percent(late, rate) - bill.letOff);
    bill.fine = bill.writtenOff > 0 ? Math.min(bill.fine, deserved) : deserved;
    return bill.fine;
  }

  get isSuspended() {
    let carried = 0;
    return this.bills.some((bill) => {
      if (bill.balance === 0) return false;
      if (bill.balance === charged(bill) || carried + bill.balance > bill.tolerance) {
        return this.today >= bill.due + bill.terms.SUSPEND_AFTER_DAYS;
      }
      carried += bill.balance;
      return false;
    });
  }

  get canWrite() {
    return this.today < this.accessUntil || (Boolean(this.subscription?.live) && !this.isSuspended);
  }

  get owedFrom() {
    return this.today + Number(this.wasSuspended || this.finePaidToday);
  }

  issue(fields) {
    const terms = { ...this.world.settings };
    const due = this.today + (this.customer.terms_days ?? terms.TERMS_DAYS);
    const tolerance = percent(Math.max(fields.total, this.subscription.price?.amount ?? 0), terms.SHORTFALL_PERCENT);
    const blank = { credited: 0, writtenOff: 0, letOff: 0, fine: 0, void: false, wasLate: false };
    const dated = { issued: this.today, due, fineDay: due + terms.FINE_AFTER_DAYS, terms, tolerance };
    const bill = {
      from: this.owedFrom,
      owner: this.subscription,
      isExempt: this.customer.tax_exempt,
      ...fields,
      ...blank,
      ...dated,
    };
    this.bills.push(bill);
    return bill;
  }

  offer(items, coupon, { world = this.world, agreed } = {}) {
    return offer(items, world, coupon, this.customer.tax_exempt, agreed);
  }

  toPay(lines, coupon) {
    return Math.round(toPay(lines, coupon, this.customer.tax_exempt));
  }

  get nextCoupon() {
    const { coupon, count } = this.subscription;
    return coupon && count < coupon.after + (coupon.periods ?? Infinity) ? coupon : undefined;
  }

  /** Gives how much of a whole period it is. */
  openPeriod(plan, start) {
    const { subscription } = this;
    const anchor = start === subscription.end ? subscription.anchor : anchorOf(start);
    let end = start;
    while (end !== addMonths(end, 0, anchor)) end++;
    const isWhole = end === start;
    if (isWhole) end = addMonths(start, plan.months, anchor);
    const price = { ...plan, from: start, until: end, prepaid: 0 };
    Object.assign(subscription, {
      items: plan.items,
      price,
      start,
      end,
      anchor,
      period: {},
      count: subscription.count + Number(isWhole),
    });
    return isWhole ? 1 : this.periodsLeft(start);
  }

  renew(start = this.today) {
    const { subscription, nextCoupon } = this;
    const world = start < this.today ? this.mornings.get(start) : this.world;
    const plan = this.offer(subscription.next ?? subscription.items, nextCoupon, { world });
    const size = this.openPeriod(plan, start);
    Object.assign(subscription, { next: null, undo: null });
    const arrears = [...this.waiting.splice(0), ...this.meters.bill(start)];
    this.meters.start(start, false, plan.plan);
    this.followPlan(world);
    const { end, period } = subscription;
    const coupon = nextCoupon && { ...nextCoupon, amount_off: (nextCoupon.amount_off ?? 0) * size };
    const days = { ...plan.line, amount: plan.line.amount * size };
    const total = this.toPay([days, ...arrears], coupon);
    const extras = total - this.toPay([days], coupon);
    return this.issue({
      start,
      end,
      period,
      part: plan.amount,
      total,
      arrears,
      extras,
      listTax: plan.plan.tax,
      isWhole: size === 1,
    });
  }

  followPlan({ plans } = this.world) {
    const { live, items, end, price } = this.subscription;
    if (live) this.waiting.push(...this.meters.follow(plans[items.plan], this.today, end, !price));
  }

  billArrears(waiting = this.waiting.splice(0)) {
    const coupon = { percent_off: this.nextCoupon?.percent_off };
    const total = this.toPay([...this.meters.bill(Infinity), ...waiting], coupon);
    return total > 0 ? this.issue({ total }) : undefined;
  }

  /** How much of the period's price is still charged. */
  get kept() {
    const { period, price } = this.subscription;
    const bills = this.bills.filter((bill) => bill.period === period && !isCancelled(bill));
    const parts = total(bills, (bill) => {
      const forDays = bill.total - (bill.extras ?? 0);
      return Math.round(forDays > 3 ? bill.part * Math.min(1, charged(bill) / forDays) : bill.part);
    });
    return Math.min(price.amount, price.prepaid + parts);
  }

  /** How many periods are left, counting each day as its share of the month or year that it lies in. */
  periodsLeft(from = this.today) {
    const { start, end, anchor, price } = this.subscription;
    for (let count = 1; from === start && count < 20; count++) {
      if (addMonths(start, count * price.months, anchorOf(start)) === end) return count;
    }
    let [left, back] = [0, 0];
    const boundary = (count) =>
      addMonths(end, -count * price.months, addMonths(end, 0, anchor) === end ? anchor : anchorOf(end));
    for (let day = end - 1; day >= from; day--) {
      if (day < boundary(back + 1)) back++;
      left += 1 / (boundary(back) - boundary(back + 1));
    }
    return left;
  }

  get isBilled() {
    const { price, period } = this.subscription;
    return price.prepaid > 0 || !this.bills.every((bill) => bill.period !== period || isCancelled(bill));
  }

  /** What an upgrade costs, or nothing for a downgrade. */
  quote(items) {
    const { price } = this.subscription;
    const agreed = items.plan === price.items.plan ? price : undefined;
    const same = this.offer(items, price.coupon, { agreed });
    const isSamePeriod = same.months === price.months;
    const plan = isSamePeriod ? same : this.offer(items, this.nextCoupon);
    const forRest = (amount) => Math.round(amount * this.periodsLeft() + 1e-7);
    const unused = forRest(this.kept);
    const charge = isSamePeriod ? forRest(plan.amount) * (1 + plan.tax / 100) : this.toPay([plan.line], plan.coupon);
    const cost = Math.round(charge - unused * (this.customer.tax_exempt ? 1 : 1 + (agreed ? plan : price).tax / 100));
    const isDowngrade = plan.list < price.list || plan.months < price.months;
    return (isDowngrade && this.isBilled) || cost < 0 ? undefined : { plan, cost, unused, isSamePeriod };
  }

  upgrade() {
    const { subscription, kept } = this;
    const { price, period, items } = subscription;
    const { plan, cost, unused, isSamePeriod } = this.quote(items) ?? {};
    const restsOn = {
      bills: this.bills.filter((bill) => bill.period === period),
      period,
      prepaid: price.prepaid,
      left: this.periodsLeft(),
    };
    if (!plan) subscription.price = { ...price, items };
    else if (isSamePeriod) {
      const tax = items.plan === price.items.plan ? Math.min(plan.tax, price.tax) : plan.tax;
      subscription.price = { ...plan, tax, from: this.today, until: subscription.end, prepaid: price.prepaid };
    } else {
      this.billArrears();
      this.openPeriod(plan, this.today);
      const { running } = this.meters;
      this.meters.start(this.today, false, plan.plan);
      if (subscription.undo)
        subscription.undo.counted = running?.until === this.today ? { ...running.billed } : undefined;
      this.followPlan();
    }
    if (!plan || (isSamePeriod && cost === 0)) return;
    const part = isSamePeriod ? plan.amount - kept : plan.amount;
    const days = { start: this.today, end: subscription.end, period: subscription.period };
    const bill = this.issue({
      ...days,
      part,
      total: cost,
      unused,
      restsOn,
      listTax: isSamePeriod ? undefined : plan.plan.tax,
    });
    if (subscription.undo) subscription.undo.bill = bill;
  }

  /** Whatever is due by now. */
  settle() {
    this.spend();
    const { subscription } = this;
    if (subscription?.live && this.today >= subscription.end) {
      if (subscription.ends) this.end();
      else if (this.canWrite) this.renew();
    } else if (
      subscription?.live &&
      subscription.price &&
      keyOf(subscription.price.items) !== keyOf(subscription.items)
    ) {
      if (this.canWrite) this.upgrade();
    }
    this.spend();
    this.wasSuspended = Boolean(subscription?.live) && !this.canWrite;
    if (this.canWrite) this.writable.add(this.today);
    this.followPlan();
  }

  end() {
    Object.assign(this.subscription, { live: false, next: null, endedOn: this.today });
    this.accessUntil = 0;
    return this.billArrears();
  }

  /** What the period's end would bring. */
  get nextTotal() {
    const copy = Object.setPrototypeOf(structuredClone({ ...this }), Model.prototype);
    Object.setPrototypeOf(copy.meters, Meters.prototype);
    copy.today = Math.max(copy.today, copy.subscription.end);
    return (copy.subscription.ends ? copy.end() : copy.renew())?.total;
  }

  nextDay() {
    this.mornings.set(++this.today, structuredClone(this.world));
    this.settle();
  }

  changePlan(change) {
    const { subscription } = this;
    const { undo, next, items } = subscription;
    const { plans } = this.world;
    const withChange = (old) => {
      const { plan, extras } = { ...old, ...change };
      return { plan, seats: change.seats ?? (plans[plan].unit === plans[old.plan].unit ? old.seats : 1), extras };
    };
    if (undo?.bill && isCancelled(undo.bill) && keyOf(withChange(items)) !== keyOf(items)) {
      this.revert();
      return this.changePlan(change);
    }
    const callsOff = next && change.plan && next.plan !== change.plan && next.plan !== items.plan;
    const later = withChange(next && !callsOff ? next : items);
    if (next && !change.plan && plans[next.plan].unit !== plans[items.plan].unit) later.seats = next.seats;
    const now = withChange(items);
    this.move(plans[now.plan].months === plans[items.plan].months ? now : later, later);
  }

  move(wanted, later = wanted) {
    const { subscription } = this;
    const { items, next, price, start, end, anchor, period, count, undo } = subscription;
    const isRunning = price && this.today < end;
    let now = wanted;
    if (isRunning && keyOf(wanted) !== keyOf(items)) {
      const paid = price.items;
      const most = {
        ...wanted,
        seats: Math.max(wanted.seats, paid.seats),
        extras: Math.max(wanted.extras, paid.extras),
      };
      if (wanted.plan === paid.plan) now = this.isBilled ? most : wanted;
      else if (!this.quote(wanted)) now = items;
    }
    subscription.next = keyOf(now) === keyOf(later) ? null : later;
    if (keyOf(now) === keyOf(items)) return;
    const before = { items, next, price, start, end, anchor, period, count };
    subscription.undo = { before, left: subscription.next, earlier: undo?.bill ? undo : undo?.earlier };
    subscription.items = now;
    if (isRunning && keyOf(price.items) !== keyOf(now) && this.canWrite) this.upgrade();
  }

  undo() {
    const { undo, next } = this.subscription;
    if (next && keyOf(next) !== keyOf(undo?.left)) this.subscription.next = undo?.left ?? null;
    else if (undo) this.revert();
  }

  revert() {
    const { subscription } = this;
    const { before, bill, earlier, counted } = subscription.undo;
    if (bill && !isCancelled(bill)) bill.void = true;
    Object.assign(subscription, before, { undo: earlier });
    if (subscription.coupon) subscription.coupon.after = Math.min(subscription.coupon.after, subscription.count);
    if (counted && this.today < subscription.end) {
      this.followPlan();
      this.meters.carry(counted);
    }
    for (let day = subscription.end; day <= this.today; day++) {
      if (day >= subscription.end && this.writable.has(day)) this.renew(day);
    }
  }

  subscribe(items, { prepaidDays, trialDays, anchor: chosenAnchor, coupon }) {
    const plan = this.offer(items);
    while (this.subscription?.undo?.bill?.total > 0 && charged(this.subscription.undo.bill) === 0) {
      Object.assign(this.subscription, this.subscription.undo.before, { undo: this.subscription.undo.earlier });
    }
    const earlier = this.subscription;
    const trial = trialDays ?? (!earlier && prepaidDays === undefined ? plan.plan.trial : 0);
    const prepaidUntil = this.today + Math.max(prepaidDays ?? 0, 0);
    const isCorrection = prepaidDays !== undefined && earlier?.price?.prepaid > 0;
    const old = earlier && this.today < earlier.end && !isCorrection && earlier.price;
    const stillCharged = old && (old.amount ? this.kept / old.amount : Number(old.list > 0 && this.isBilled));
    const paidUntil = old ? old.from + Math.round((old.until - old.from) * stillCharged) : 0;
    const blank = { live: true, ends: false, next: null, undo: null, coupon: undefined };
    if (paidUntil > this.today && paidUntil >= prepaidUntil) {
      const isCheaper = plan.list / plan.months < old.list / old.months && plan.months <= old.months;
      const inFull = 1 / stillCharged;
      for (const bill of this.bills) if (bill.period === earlier.period) bill.part = Math.round(bill.part * inFull);
      const price = {
        ...old,
        items: isCheaper ? items : old.items,
        until: paidUntil,
        prepaid: Math.round(old.prepaid * inFull),
      };
      const anchor = chosenAnchor ?? (paidUntil === earlier.end ? earlier.anchor : anchorOf(paidUntil));
      this.subscription = { ...earlier, ...blank, items: price.items, price, end: paidUntil, anchor };
      this.redeem(coupon);
      return this.move(items);
    }
    const end = prepaidUntil + trial;
    const price = trial > 0 ? null : { ...plan, from: this.today, until: end, prepaid: plan.amount };
    const anchor = chosenAnchor ?? anchorOf(end);
    this.subscription = { ...blank, items, price, start: this.today, end, anchor, period: {}, count: 0 };
    this.redeem(coupon);
    this.meters.start(this.today, !price, plan.plan);
  }

  redeem(coupon) {
    if (coupon && coupon.code === this.nextCoupon?.code) return;
    this.subscription.coupon = coupon && { ...coupon, after: this.subscription.count };
  }

  moveTrialEnd(end) {
    const { subscription } = this;
    if (end === this.today) this.meters.bill(Infinity);
    const anchor = subscription.anchor === anchorOf(subscription.end) ? anchorOf(end) : subscription.anchor;
    Object.assign(subscription, { end, anchor, undo: null });
  }

  /** `lines` are the invoice's, which an exemption that has begun or ended taxes again. */
  reissue(old, lines) {
    const { start, end, period, part, from, unused, restsOn, owner, arrears, listTax, isWhole } = old;
    const priced = lines.filter(({ kind }) => kind !== "tax");
    const again = this.toPay(
      priced.map((line) => ({ ...line, tax: line.exempt_from ?? line.tax_percent, isCharge: true })),
    );
    const isRetaxed = this.customer.tax_exempt !== old.isExempt && again > 0;
    const [total, isExempt] = isRetaxed ? [again, !old.isExempt] : [old.total, old.isExempt];
    const { price } = this.subscription;
    if (isRetaxed && period === this.subscription.period) price.tax = isExempt ? 0 : (listTax ?? price.tax);
    const extras = old.extras && Math.round((old.extras * total) / old.total);
    const charge = { start, end, period, part, total, from, unused, restsOn, owner, arrears, listTax, isWhole };
    const bill = this.issue({ ...charge, extras, isExempt });
    const { due, fineDay, terms, tolerance, letOff, wasLate } = old;
    if (!old.void && !old.writtenOff) Object.assign(bill, { due, fineDay, terms, tolerance, letOff, wasLate });
    Object.assign(old, { void: true, writtenOff: 0, replacedBy: bill });
    bill.credited = old.credited && Math.round((old.credited * total) / old.total);
    for (const transfer of this.transfers) if (transfer.names === old) transfer.names = bill;
    for (let { undo } = this.subscription; undo; undo = undo.earlier) if (undo.bill === old) undo.bill = bill;
  }

  reverse(transfer) {
    transfer.reversed = true;
    this.drawRefund(transfer.refunded, ({ amount, refunded }) => amount - refunded);
    this.spend();
    const { subscription } = this;
    const billed = this.bills.filter(
      (bill) => bill.owner === subscription && bill.start === this.today && !bill.isRecharge && !isCancelled(bill),
    );
    if (!subscription.live || this.canWrite || !(billed[0]?.from > this.today)) return;
    const { items, next } = subscription;
    for (let { undo } = subscription; billed.includes(undo?.bill); undo = undo.earlier) {
      Object.assign(subscription, undo.before, { items, next, undo: { ...undo, bill: undefined } });
    }
    for (const bill of billed) Object.assign(bill, { void: true, writtenOff: 0 });
    this.waiting.push(...billed.flatMap(({ arrears = [] }) => arrears));
    if (!billed[0].restsOn)
      Object.assign(subscription, {
        end: this.today,
        undo: null,
        count: subscription.count - Number(billed[0].isWhole),
      });
  }

  /** A refund comes off the latest money. */
  drawRefund(amount, mostOf) {
    let left = amount;
    for (const transfer of this.transfers.toSorted((a, b) => a.day - b.day).reverse()) {
      const part = transfer.reversed ? 0 : Math.min(left, mostOf(transfer));
      transfer.refunded += part;
      left -= part;
    }
  }
}

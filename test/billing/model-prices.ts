// docs/pricing.md, a unit and a record at a time. It imports nothing, and works in floating point.

export const total = (items, amountOf) => items.reduce((sum, item) => sum + amountOf(item), 0);

/** Items are `{ plan, seats, extras }`. */
export const keyOf = (items) => items && `${items.plan} ${items.seats} ${items.extras}`;

function priceOfSeats({ pricing, amount, tiers }, seats) {
  const tierOf = (seat) => tiers.find(({ up_to }) => up_to === null || seat <= up_to).unit_amount;
  const each = { graduated: tierOf, volume: () => tierOf(seats), flat: () => 0, per_unit: () => amount }[pricing];
  const base = pricing === "per_unit" ? 0 : amount;
  return (
    base +
    total(
      Array.from({ length: seats }, (_, i) => i + 1),
      each,
    )
  );
}

const net = ({ amount, tax, included }) => (included ? amount / (1 + tax / 100) : amount);

/** What lines come to. A coupon passes over a charge, and an amount off goes rate by rate. */
export function toPay(lines, coupon, isExempt) {
  let off = coupon?.amount_off ?? 0;
  const byRate = [...Map.groupBy(lines, ({ tax, included }) => `${tax} ${included}`).values()].flat();
  return total(byRate, (line) => {
    const cut = line.isCharge ? 0 : Math.min(off, line.amount) + (line.amount * (coupon?.percent_off ?? 0)) / 100;
    off = Math.max(0, off - cut);
    return net({ ...line, amount: line.amount - cut }) * (isExempt ? 1 : 1 + line.tax / 100);
  });
}

/** A whole period of some items. `agreed` is an earlier offer whose prices still hold. */
export function offer(items, { plans, extra }, coupon, isExempt, agreed) {
  const plan = agreed?.plan.code === items.plan ? agreed.plan : { ...plans[items.plan] };
  const extraPrice = agreed?.extraPrice ?? extra;
  const amount = priceOfSeats(plan, items.seats) + items.extras * extraPrice * plan.months;
  const line = { amount, tax: plan.tax, included: plan.included };
  return {
    items,
    plan,
    extraPrice: items.extras > 0 ? extraPrice : undefined,
    coupon,
    line,
    months: plan.months,
    tax: isExempt ? 0 : plan.tax,
    list: Math.round(net(line)),
    amount: Math.round(toPay([line], coupon, true)),
  };
}

/** One customer's records, and the stretches from renewal to renewal that they are counted in. */
export class Meters {
  records = [];
  stretches = [];

  get running() {
    return this.stretches.findLast(({ until }) => until === Infinity);
  }

  accepts(day, meter) {
    return this.stretches.some(({ from, until, terms }) => from <= day && day < until && terms[meter]);
  }

  open(from, isTrial, terms = {}) {
    this.stretches.push({ from, until: Infinity, isTrial, terms, billed: {} });
  }

  start(from, isTrial, plan) {
    const { running } = this;
    if (running?.from >= from) {
      if (running.isTrial) this.records = this.records.filter(({ stretch }) => stretch !== running);
      return Object.assign(running, { isTrial, plan: undefined, billed: running.isTrial ? {} : running.billed });
    }
    const ahead = this.records.filter(({ day, stretch }) => !stretch && day >= from);
    const terms = Object.fromEntries(ahead.map(({ meter }) => [meter, running.terms[meter]]));
    if (running) running.until = from;
    if (ahead.length + plan.meters.length > 0) this.open(from, isTrial, terms);
  }

  /** Gives the lines for what was used on the plan before. */
  follow(plan, today, end, isTrial) {
    if (!this.running && plan.meters.length > 0) this.open(today, isTrial);
    const { running } = this;
    if (!running || running.plan === plan.code) return [];
    const lines = running.plan && plan.meters.length > 0 && running.pricedBy !== plan.code ? this.bill(Infinity) : [];
    if (plan.meters.length > 0) running.pricedBy = plan.code;
    const allowances = Math.max(1, Math.round((end - running.from) / 30.44 / plan.months));
    for (const meter of plan.meters) {
      const free = meter.included * allowances;
      running.terms[meter.code] = { ...meter, free, tax: plan.tax, included: plan.included };
    }
    running.plan = plan.code;
    return lines;
  }

  /** What an earlier stretch had used counts in the running one, and is paid for. */
  carry(counted) {
    const { running } = this;
    for (const meter of Object.keys(running?.terms ?? {})) {
      this.records.push({ meter, quantity: counted[meter] ?? 0, stretch: running });
      running.billed[meter] = this.used(running, meter, ({ stretch }) => stretch === running);
    }
  }

  used(stretch, meter, isCounted) {
    const quantities = this.records
      .filter((record) => record.meter === meter && isCounted(record))
      .map(({ quantity }) => quantity);
    return stretch.terms[meter].aggregation === "peak" ? Math.max(0, ...quantities) : total(quantities, Number);
  }

  usedSoFar(meter) {
    const { running } = this;
    return this.used(running, meter, ({ stretch, day }) => (stretch ? stretch === running : day >= running.from));
  }

  /** The lines for the records of the days before `until`. */
  bill(until) {
    for (const record of this.records.filter(({ stretch, day }) => !stretch && day < until)) {
      record.stretch = this.stretches.findLast(({ from, terms }) => from <= record.day && terms[record.meter]);
    }
    return this.stretches
      .flatMap((stretch) =>
        Object.entries(stretch.terms).map(([meter, { free, unit_amount, tax, included }]) => {
          const cost = (quantity) => Math.round(Math.max(0, quantity - free) * unit_amount);
          const [before = 0, now] = [
            stretch.billed[meter],
            this.used(stretch, meter, (record) => record.stretch === stretch),
          ];
          stretch.billed[meter] = now;
          return { amount: stretch.isTrial ? 0 : cost(now) - cost(before), tax, included };
        }),
      )
      .filter(({ amount }) => amount > 0);
  }
}

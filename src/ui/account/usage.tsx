import type { Usage } from "../../sdk/contract/pricing/usage.ts";
import { Badge, Money } from "../components.tsx";
import { formatDate, formatNumber } from "../format.ts";
import { meterName, meterPriceOf } from "./prices.ts";

/** Each meter's use against its allowance, and what that costs so far. */
export const UsageLines = ({ usage: { from, currency, meters } }: { usage: Usage }) =>
  from && currency ? (
    <>
      <p>Since {formatDate(from)}, with what it costs so far.</p>
      <dl class="lines">
        {meters.map((meter) => (
          <div>
            <dt>
              <bdi>{meterName(meter)}</bdi>: <strong>{formatNumber(meter.used)}</strong>
              {meter.aggregation === "peak" ? " at the peak " : " used "}
              {meter.cap !== null && meter.used >= meter.cap && <Badge status="blocked">At the cap</Badge>}
              <br />
              <small>
                {meterPriceOf(meter, currency)}
                {meter.priced > 0 &&
                  `. The first ${formatNumber(meter.priced)} were priced already, and are not in this amount`}
              </small>
            </dt>
            <dd>
              <Money amount={meter.amount} currency={currency} />
            </dd>
          </div>
        ))}
      </dl>
    </>
  ) : null;

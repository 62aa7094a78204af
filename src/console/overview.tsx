import { getBankStates } from "../billing/bank/freshness.ts";
import { sumOf } from "../billing/core/arithmetic.ts";
import { LIVE } from "../billing/core/books.ts";
import { getSummary } from "../billing/reports/reports.ts";
import { modeOf } from "../billing/store/mode.ts";
import type { Mode } from "../sdk/contract/common.ts";
import type { HealthCheck, HealthReport } from "../sdk/contract/health.ts";
import { Chart } from "../ui/chart.tsx";
import { Badge, Card, Facts, Notice, Stat } from "../ui/components.tsx";
import { formatClock, formatNumber, humanize, plural } from "../ui/format.ts";
import { attemptsByHour } from "../webhooks/figures.ts";
import { at, keyPage } from "./auth.ts";
import { BankNotice } from "./bank/parts.tsx";
import type { ConsoleCall, ConsoleDeps } from "./deps.ts";
import { headlines } from "./reports/headlines.tsx";

export type CheckHealth = (deps: ConsoleDeps) => Promise<HealthReport>;
type Hour = Awaited<ReturnType<typeof attemptsByHour>>[number];

const HOURS = 24;

/** A check's name ends in its unit. */
const UNITS: Record<string, (value: number) => string> = {
  seconds: (value) => `${formatNumber(value)} s`,
  percent: (value) => `${value}%`,
  bytes: (value) => `${formatNumber(Math.ceil(value / 1e6))} MB`,
};

function describeCheck({ name, value, threshold }: HealthCheck) {
  const [, subject = name, unit = ""] = /^(.+)_(seconds|percent|bytes)$/.exec(name) ?? [];
  const show = UNITS[unit] ?? formatNumber;
  return { subject: humanize(subject), reading: value < 0 ? "Unknown" : show(value), limit: show(threshold) };
}

function Health({ report: { status, checks } }: { report: HealthReport }) {
  const facts = checks.map((check) => {
    const { subject, reading, limit } = describeCheck(check);
    return [
      subject,
      [<small>limit {limit} </small>, <Badge status={check.ok ? "ok" : check.severity}>{reading}</Badge>],
    ];
  });
  return (
    <Card title="Health" aside={<Badge status={status}>{status === "ok" ? "Healthy" : humanize(status)}</Badge>}>
      <Facts of={Object.fromEntries(facts)} />
    </Card>
  );
}

function traffic(hours: Hour[], timeZone: string) {
  const total = (of: (hour: Hour) => number) => sumOf(hours, of);
  const attemptsIn = ({ succeeded, failed }: Hour) => succeeded + failed;
  const [delivered, failed, attempts] = [total((h) => h.succeeded), total((h) => h.failed), total(attemptsIn)];
  const latency = Math.round(total((hour) => hour.mean_latency_ms * attemptsIn(hour)) / (attempts || 1));
  const chart = (
    title: string,
    figure: string,
    look: Pick<Parameters<typeof Chart>[0], "shape" | "tone" | "unit">,
    of: (hour: Hour) => number | null,
  ) => (
    <Card title={title} aside={<small>{figure}</small>}>
      <Chart
        {...look}
        summary={`${title} by hour, over the last ${HOURS} hours: ${figure}`}
        points={hours.map((hour) => ({ label: formatClock(hour.hour, timeZone), value: of(hour) }))}
      />
    </Card>
  );
  return {
    stats: [
      <Stat label="Delivered" note={`In the last ${HOURS} hours`}>
        {formatNumber(delivered)}
      </Stat>,
      <Stat label="Success rate" note={attempts ? `Of ${plural(attempts, "attempt")}` : "Nothing was sent"}>
        {attempts ? `${Math.floor((delivered / attempts) * 1000) / 10}%` : "–"}
      </Stat>,
    ],
    charts: [
      chart(
        "Deliveries",
        `${formatNumber(delivered)} delivered`,
        { shape: "bars", tone: "accent", unit: "delivered" },
        (h) => h.succeeded,
      ),
      chart(
        "Failures",
        plural(failed, "failed attempt"),
        { shape: "bars", tone: "bad", unit: "failed" },
        (h) => h.failed,
      ),
      chart(
        "Latency",
        attempts ? `${formatNumber(latency)} ms on average` : "No attempts",
        { shape: "line", tone: "info", unit: "ms" },
        (h) => (attemptsIn(h) ? h.mean_latency_ms : null),
      ),
    ],
  };
}

/** What waits for a person: slips, the bank, and doubtful payments. */
async function readTasks(call: ConsoleCall, mode: Mode) {
  const { slips_waiting, duplicate_payments } = await getSummary(call, { mode });
  const banks = (await getBankStates(call)).filter(({ scope }) => (scope === LIVE) === (mode === "live"));
  return [
    slips_waiting > 0 && (
      <Notice
        tone="warn"
        title={`${plural(slips_waiting, "slip waits", "slips wait")} for review`}
        action={{ href: at("slips"), label: `Review ${plural(slips_waiting, "slip")}` }}
      />
    ),
    ...banks.map((state) => <BankNotice state={state} />),
    duplicate_payments > 0 && (
      <Notice
        tone="warn"
        title={`${plural(duplicate_payments, "payment")} may have been recorded twice`}
        action={{ href: `${at("payments")}?duplicates=true`, label: "Look at them" }}
      />
    ),
  ];
}

const Failing = ({ check }: { check: HealthCheck }) => (
  <Notice tone={check.severity === "unhealthy" ? "bad" : "warn"} title={describeCheck(check).subject}>
    {check.remedy}
  </Notice>
);

function Webhooks({ hours, timeZone, health }: { hours?: Hour[]; timeZone: string; health?: HealthReport }) {
  const { stats, charts } = hours ? traffic(hours, timeZone) : { stats: [], charts: [] };
  return (
    <>
      {!hours && (
        <Notice tone="warn" title="Webhooks cannot be read just now">
          Their figures are left out.
        </Notice>
      )}
      {hours?.every(({ succeeded, failed }) => succeeded + failed === 0) && (
        <Notice
          tone="info"
          title="No webhooks were sent lately"
          action={{ href: at("webhooks"), label: "Go to webhooks" }}
        >
          Add an endpoint and send it a test event, and the charts will start to fill.
        </Notice>
      )}
      <div class="stats">{stats}</div>
      <div class="halves even">
        {charts}
        {health && <Health report={health} />}
      </div>
    </>
  );
}

async function readMoneyAndTasks(call: ConsoleCall) {
  const mode = await modeOf(call, {});
  const money = await headlines(call, mode);
  return { money, tasks: [...(await readTasks(call, mode)), money.toChase].filter(Boolean) };
}

export const overviewPage = (checkHealth: CheckHealth) =>
  keyPage("", async (call) => {
    const { app, settings } = call;
    if (app) {
      return {
        title: "Overview",
        lead: ["The webhooks of ", <bdi>{app.name}</bdi>, `, over the last ${HOURS} hours.`],
        body: <Webhooks hours={await attemptsByHour(call, HOURS, app.id)} timeZone={settings.TIME_ZONE} />,
      };
    }
    const [{ money, tasks }, hours, health] = await Promise.all([
      readMoneyAndTasks(call),
      // An admin still sees the money, and health, while a webhook database is down.
      attemptsByHour(call, HOURS).catch(() => undefined),
      checkHealth(call),
    ]);
    const waiting = [...health.checks.filter(({ ok }) => !ok).map((check) => <Failing check={check} />), ...tasks];
    return {
      title: "Overview",
      body: [
        money.stats,
        <h2>Needs a person today</h2>,
        waiting.length > 0 ? waiting : <Notice tone="good" title="Nothing is waiting" />,
        money.charts,
        <h2>
          Webhooks and health <small>Of the whole deployment, over the last {HOURS} hours</small>
        </h2>,
        <Webhooks hours={hours} timeZone={settings.TIME_ZONE} health={health} />,
      ],
    };
  });

import { formatNumber } from "./format.ts";

export interface Point {
  label: string;
  /** Null where nothing was measured. */
  value: number | null;
}

interface ChartProps {
  /** What a screen reader says in place of the picture. */
  summary: string;
  points: Point[];
  shape: "bars" | "line";
  tone: "accent" | "bad" | "info";
  unit: string;
}

const LABEL_EVERY = 6;
const short = new Intl.NumberFormat("en", { notation: "compact" });

/** The first round number at or above the peak whose half is whole too. */
function ceilingOf(peak: number): number {
  const power = 10 ** Math.floor(Math.log10(Math.max(peak, 1)));
  return [2, 4, 6, 8, 10].map((step) => step * power).find((top) => top >= peak) ?? peak;
}

/** Every position is a percentage, so the chart fills any width while its text keeps its size. */
export function Chart({ summary, points, shape, tone, unit }: ChartProps) {
  const top = ceilingOf(Math.max(...points.map(({ value }) => value ?? 0)));
  const percent = (share: number) => `${(share * 100).toFixed(2)}%`;
  const x = (slot: number) => percent(slot / points.length);
  const y = (value: number) => percent(1 - value / top);

  function mark(value: number, i: number) {
    if (shape === "bars")
      return <rect x={x(i + 0.15)} y={y(value)} width={x(0.7)} height={percent(value / top)} rx="2" />;
    const before = points[i - 1]?.value;
    return (
      <>
        {typeof before === "number" && <line x1={x(i - 0.5)} y1={y(before)} x2={x(i + 0.5)} y2={y(value)} />}
        <circle cx={x(i + 0.5)} cy={y(value)} r="2.5" />
      </>
    );
  }

  return (
    <div class={`chart ${tone}`}>
      <svg role="img" aria-label={summary}>
        {[0, top / 2, top].map((value) => (
          <g class="axis">
            <line x1="0" x2="100%" y1={y(value)} y2={y(value)} />
            <text x="-8" y={y(value)} dy="4" text-anchor="end">
              {short.format(value)}
            </text>
          </g>
        ))}
        {points.map(({ label, value }, i) => (
          <g>
            <title>{`${label}: ${value === null ? "nothing" : `${formatNumber(value)} ${unit}`}`}</title>
            <rect class="slot" x={x(i)} width={x(1)} height="100%" />
            {value !== null && mark(value, i)}
            {(points.length - 1 - i) % LABEL_EVERY === 0 && (
              <text x={x(i + 0.5)} y="100%" dy="18" text-anchor="middle">
                {label}
              </text>
            )}
          </g>
        ))}
      </svg>
    </div>
  );
}

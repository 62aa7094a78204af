import { type Child, createContext, type PropsWithChildren, useContext } from "hono/jsx";
import { formatMoney } from "../sdk/contract/money.ts";
import { formatTime, humanize } from "./format.ts";
import { Icon, type IconName } from "./icons.tsx";

export type Tone = "good" | "warn" | "bad" | "info" | "plain";
export interface Link {
  href: string;
  label: string;
}

export const TimeZone = createContext("UTC");

export type Allows = (href: string, method?: "post") => boolean;
/** Whether the visitor may go to an address. It only tidies a page: the page behind the link is what refuses. */
export const Allowed = createContext<Allows>(() => true);

export const Time = ({ at }: { at: string }) => <time datetime={at}>{formatTime(at, useContext(TimeZone))}</time>;

export const Money = ({ amount, currency }: { amount: number; currency: string }) => (
  <span class="money">{formatMoney(amount, currency)}</span>
);

const STATUSES: Record<Exclude<Tone, "plain">, string[]> = {
  good: ["active", "matched", "paid", "approved", "succeeded", "recovered", "enabled", "ok", "sent"],
  warn: ["past_due", "unmatched", "pending", "degraded", "failing", "held", "paused", "duplicate", "expiring"],
  bad: ["suspended", "blocked", "rejected", "exhausted", "unhealthy", "reversed", "failed", "disputed"],
  info: ["trialing", "open", "sandbox", "new"],
};
const toneOf = (status: string) => Object.entries(STATUSES).find(([, names]) => names.includes(status))?.[0];

/** A status has one colour wherever it is shown, and always its word too. */
export const Badge = ({ status, children }: PropsWithChildren<{ status: string }>) => (
  <span class={`badge ${toneOf(status) ?? "plain"}`}>{children ?? humanize(status)}</span>
);

export const Button = ({ href, primary, children }: PropsWithChildren<{ href: string; primary?: boolean }>) =>
  useContext(Allowed)(href) ? (
    <a class={primary ? "button primary" : "button"} href={href}>
      {children}
    </a>
  ) : null;

/** A link to a form, within a line of text. */
export const ActionLink = ({ href, children }: PropsWithChildren<{ href: string }>) =>
  useContext(Allowed)(href) ? <a href={href}>{children}</a> : null;

/** The lesser actions of a page, folded away. */
export function Menu({ label, links }: { label: string; links: (Link | false | null | undefined)[] }) {
  const allows = useContext(Allowed);
  const offered = links.flatMap((link) => (link && allows(link.href) ? link : []));
  if (offered.length === 0) return null;
  return (
    <details class="menu">
      <summary class="button">{label}</summary>
      <div>
        {offered.map((link) => (
          <a href={link.href} dir="auto">
            {link.label}
          </a>
        ))}
      </div>
    </details>
  );
}

export const Tabs = ({ label, links, current }: { label: string; links: Link[]; current: string }) => (
  <nav class="tabs" aria-label={label}>
    {links.map(({ href, label }) => (
      <a href={href} aria-current={href === current ? "page" : undefined}>
        {label}
      </a>
    ))}
  </nav>
);

/** Tabs that narrow what one page shows. */
export const FilterTabs: typeof Tabs = (props) => (
  <div class="filter">
    <Tabs {...props} />
  </div>
);

/** The query of the page being shown, so that a filter, a search and the next page each keep the rest of it. */
export const CurrentQuery = createContext<Record<string, string>>({});

const useOtherFilters = (name: string) =>
  Object.entries(useContext(CurrentQuery)).filter(([other]) => other !== name && other !== "after");

/** Tabs that set one query parameter. The empty value is no filter. */
export function Filter({ name, values, current = "" }: { name: string; values: readonly string[]; current?: string }) {
  const others = useOtherFilters(name);
  const hrefOf = (value: string) => `?${new URLSearchParams([...others, [name, value]])}`;
  const links = values.map((value) => ({ href: hrefOf(value), label: humanize(value || "all") }));
  return <FilterTabs label={`Filter by ${name}`} links={links} current={hrefOf(current)} />;
}

interface SearchFormProps {
  boxes: { name: string; label: string; value?: string }[];
  /** The rest of the query, which a search keeps. */
  kept: [name: string, value: string][];
  to?: string;
}

export const SearchForm = ({ boxes, kept, to }: SearchFormProps) => (
  <search>
    <form class="search" action={to}>
      {kept.map(([name, value]) => (
        <input type="hidden" name={name} value={value} />
      ))}
      {boxes.map(({ name, label, value }) => (
        <input type="search" name={name} value={value} aria-label={label} placeholder={label} dir="auto" />
      ))}
      <button type="submit" class="button">
        Search
      </button>
    </form>
  </search>
);

/** It searches this page, or else the one at `to`. */
export const Search = ({ to, ...box }: { name: string; label: string; value?: string; to?: string }) => (
  <SearchForm boxes={[box]} kept={to ? [] : useOtherFilters(box.name)} to={to} />
);

export const Card = ({ title, aside, children }: PropsWithChildren<{ title?: Child; aside?: Child }>) => (
  <section class="card">
    {title && (
      <header>
        <h2>{title}</h2>
        {aside}
      </header>
    )}
    {children}
  </section>
);

export const Stat = ({ label, note, children }: PropsWithChildren<{ label: string; note?: Child }>) => (
  <div class="card stat">
    <span>{label}</span>
    <strong>{children}</strong>
    <small>{note}</small>
  </div>
);

/** Labelled values. One that is absent is left out. */
export const Facts = ({ of }: { of: Record<string, Child> }) => (
  <dl class="facts">
    {Object.entries(of)
      .filter(([, value]) => value || value === 0)
      .map(([label, value]) => (
        <div>
          <dt>{label}</dt>
          <dd>{typeof value === "string" ? <bdi>{value}</bdi> : value}</dd>
        </div>
      ))}
  </dl>
);

const NOTICE_ICONS = { good: "check", warn: "alert", bad: "alert", info: "info", plain: "info" } as const;

export const Notice = (props: PropsWithChildren<{ tone: Tone; title: Child; action?: Link }>) => (
  <div class={`notice ${props.tone}`} role={props.tone === "bad" ? "alert" : "status"}>
    <Icon name={NOTICE_ICONS[props.tone]} />
    <div>
      <strong>{props.title}</strong>
      {props.children && <p>{props.children}</p>}
    </div>
    {props.action && <Button href={props.action.href}>{props.action.label}</Button>}
  </div>
);

export const Empty = (props: PropsWithChildren<{ icon: IconName; title: string; action?: Link }>) => (
  <div class="empty">
    <Icon name={props.icon} />
    <strong>{props.title}</strong>
    <p>{props.children}</p>
    {props.action && <Button href={props.action.href}>{props.action.label}</Button>}
  </div>
);

/** Someone's words, which keep their own direction, over a quieter second line. */
export const Named = ({ href, name, children }: PropsWithChildren<{ href?: string; name: string }>) => (
  <div class="named">
    {href && useContext(Allowed)(href) ? (
      <a href={href}>
        <bdi>{name}</bdi>
      </a>
    ) : (
      <bdi>{name}</bdi>
    )}
    {children && <small>{children}</small>}
  </div>
);

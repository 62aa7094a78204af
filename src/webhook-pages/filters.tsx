import { useContext } from "hono/jsx";
import { Problem } from "../platform/http/problem.ts";
import { CurrentQuery, FilterTabs, SearchForm } from "../ui/components.tsx";
import { humanize } from "../ui/format.ts";

export const NOTHING = { data: [], next_cursor: null };

/** What was typed into a search box. Spaces alone are no search. */
export const searched = (text?: string) => text?.trim() || undefined;

/** Whether a search for an id finds its thing. */
export const isFound = (lookup: Promise<unknown>) =>
  lookup.then(
    () => true,
    (error) => (error instanceof Problem && error.status === 404 ? false : Promise.reject(error)),
  );

interface FiltersProps {
  statuses?: readonly string[];
  /** The label of each search box, by its query parameter. */
  boxes: Record<string, string | false>;
}

/** A list's status tabs and search boxes. Each keeps what the others hold, and starts again from the first page. */
export function Filters({ statuses, boxes }: FiltersProps) {
  const { after: _after, ...query } = useContext(CurrentQuery);
  const { status: _status, ...others } = query;
  const hrefOf = (status = "") => `?${new URLSearchParams({ status, ...others })}`;
  const links =
    statuses && ["", ...statuses].map((status) => ({ href: hrefOf(status), label: humanize(status || "all") }));
  const shown = Object.entries(boxes).flatMap(([name, label]) => (label ? [{ name, label, value: query[name] }] : []));
  return (
    <div class="toolbar">
      {links && <FilterTabs label="Filter by status" links={links} current={hrefOf(query.status)} />}
      {shown.length > 0 && <SearchForm boxes={shown} kept={Object.entries(query).filter(([name]) => !boxes[name])} />}
    </div>
  );
}

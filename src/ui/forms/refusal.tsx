import { useContext } from "hono/jsx";
import type { Problem } from "../../platform/http/problem.ts";
import { Notice, TimeZone } from "../components.tsx";
import type { Fields } from "./fields.tsx";
import { forPeople } from "./plain-words.ts";

/** The id of what a page says about the form that was sent. It takes the focus, which brings it into view. */
export const ANSWER = "answer";
export const inView = { id: ANSWER, tabindex: -1, autofocus: true };

/** These speak of headers and bodies, which a person with a form has never seen. */
const REWORDED: Record<string, string> = {
  idempotency_key_reused:
    "This form went through before, with other values. Send it again only if you mean to do it twice.",
  invalid_form: "The form did not arrive whole, so nothing was done. Send it again.",
};

export const faultsOf = (problem?: Problem) => (problem?.members.errors ?? []) as { field: string; message: string }[];

/** Each fault of a refusal, under the name of the form's field that it is in. */
export function useFaults(problem?: Problem) {
  const timeZone = useContext(TimeZone);
  return faultsOf(problem).map(({ field, message }) => ({
    name: field.split(".")[0] ?? "",
    message: forPeople(message, timeZone),
  }));
}

/** It repeats what is marked on each field, which on a phone may be a screen further down. */
export function Refusal({ problem, fields = {} }: { problem: Problem; fields?: Fields }) {
  const { pay_url } = problem.members;
  const faults = useFaults(problem).map(({ name, message }) =>
    fields[name] ? `${fields[name].label}: ${message}` : message,
  );
  const [title, ...more] = (REWORDED[problem.code] ?? forPeople(problem.message, useContext(TimeZone))).split("\n");
  const lines = faults.length > 0 ? [...new Set(faults)] : more;
  return (
    <div {...inView}>
      <Notice
        tone="bad"
        title={faults.length > 0 ? "Nothing was done. Correct this, and send it again." : title}
        action={typeof pay_url === "string" ? { href: pay_url, label: "Go to billing" } : undefined}
      >
        {lines.length > 0 && lines.map((line) => <span class="line">{line}</span>)}
      </Notice>
    </div>
  );
}

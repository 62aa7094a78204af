import type { Context } from "hono";
import type { Child } from "hono/jsx";
import { Problem } from "../../platform/http/problem.ts";
import { asProblem } from "../../platform/http/serve.ts";
import { DRAWN } from "../forms/edits.ts";
import type { Typed } from "../forms/fields.tsx";
import { type Action, BACK, ONCE, type Outcome, PREVIEW, WHOSE } from "../forms/form.tsx";
import { MAX_FORM_BYTES, readSent } from "../forms/sent.ts";
import { type Query, queryOf } from "../table.tsx";
import type { Heading } from "./layout.tsx";

/** What a page shows. A POST to the same address runs its `form`, and a refusal draws the page again. */
export interface View extends Heading {
  form?: Action;
  /** As a function, it says where the form goes. Without a body, the form is the page. */
  body?: Child | ((form: Child) => Child);
}

type ParamNames<Path> = Path extends `${string}:${infer Rest}`
  ? Rest extends `${infer Name}/${infer Tail}`
    ? Name | ParamNames<Tail>
    : Rest
  : never;

interface PageRequest<Path> {
  c: Context;
  params: Record<ParamNames<Path>, string>;
  query: Query;
  typed?: Typed;
}

/** A form as it was sent. Its `key` is the same when it is sent twice. */
export interface Sending {
  key: unknown;
  path: string;
  typed: Typed;
}

/** Decides who may see a page, and hands it what it may use. Refusing with 401 leads to the sign-in page. */
export interface PageGuard<Visitor, Call> {
  admit(visitor: Visitor, c: Context): Call | Promise<Call>;
  /** Wraps the running of every form behind this guard. */
  perform?(call: Call, sending: Sending, run: () => Promise<unknown>, c: Context): Promise<unknown>;
}

export type Result = Response | Outcome | { view: View; typed?: Typed; refusal?: Problem };

export interface PageRoute<Visitor> {
  path: string;
  /** `draft` is what was typed into this page's form before a session ended. */
  serve(visitor: Visitor, c: Context, draft?: Typed): Promise<Result>;
}

/** The address of a page below `home`. */
export const addressUnder = (home: string, segments: string[]) => [home, ...segments.map(encodeURIComponent)].join("/");

export const noSuchPage = () => new Problem(404, "page_not_found", "There is no such page.");

/** Where to go after signing in: the page that was asked for, if it is one of this site's. */
export const afterSignIn = ({ next = "" }: Query, home: string) => (/^\/\w[\x21-\x7e]*$/.test(next) ? next : home);

interface PageOptions {
  maxBytes?: number;
  /** For a form that deletes what its page shows: the outcome where that is gone already, as after a double tap. */
  ifGone?: Outcome;
  /** The query parameters of a list, beside the cursor. Any other is then refused, lest it pass for a filter. */
  filters?: readonly string[];
}

function refuseUnknown(query: Query, filters: readonly string[]) {
  const unknown = Object.keys(query).find((name) => name !== "after" && !filters.includes(name));
  if (unknown === undefined) return;
  const known = filters.length > 0 ? `It can be filtered by ${filters.join(", ")}.` : "It has none.";
  throw new Problem(422, "invalid_request", `This list has no filter called “${unknown.slice(0, 100)}”. ${known}`);
}

function refuseOtherAccount(c: Context, typed?: Typed) {
  const [drawnFor, signedIn] = [typed?.[WHOSE], c.get("whose")];
  if (!drawnFor || !signedIn || drawnFor === signedIn) return;
  throw new Problem(
    409,
    "other_account",
    "Nothing was done: another account has signed in since this form was opened.",
  );
}

/** Makes pages that share a guard and the start of their paths. */
export const pagesBehind =
  <Visitor, Call>(guard: PageGuard<Visitor, Call>, prefix = "") =>
  <const Path extends string>(
    path: Path,
    load: (call: Call, visit: PageRequest<Path>) => View | Response | Promise<View | Response>,
    { maxBytes = MAX_FORM_BYTES, ifGone, filters }: PageOptions = {},
  ): PageRoute<Visitor> => ({
    path: prefix + path,
    async serve(visitor, c, draft) {
      const call = await guard.admit(visitor, c);
      const query = queryOf(c.req.url);
      if (filters) refuseUnknown(query, filters);
      const { typed = draft, refusal } = await readSent(c.req.raw, maxBytes);
      refuseOtherAccount(c, typed);
      const loading = (async () =>
        load(call, { c, params: c.req.param() as PageRequest<Path>["params"], query, typed }))();
      if (!typed || draft || refusal || typed[PREVIEW]) {
        const view = await loading;
        return view instanceof Response ? view : { view, typed, refusal };
      }

      const perform = (run: () => Promise<unknown>) =>
        guard.perform?.(call, { key: typed[ONCE], path: c.req.path, typed }, run, c) ?? run();
      /** A first sending may have taken away the page or its form. The guard then answers its repeat unasked. */
      const asRepeat = (error: unknown): Promise<Outcome | undefined> =>
        perform(() => Promise.reject(error)).then(
          () => ({ message: "That is done.", to: afterSignIn({ next: String(typed[BACK]) }, c.req.path) }),
          () => (error instanceof Problem && error.status === 404 ? ifGone : undefined),
        );
      let view: View | Response;
      try {
        view = await loading;
      } catch (error) {
        c.set("unsent", typed);
        return (await asRepeat(error)) ?? Promise.reject(error);
      }
      if (view instanceof Response) return view;
      const { form } = view;
      if (!form) {
        const refusal = new Problem(
          409,
          "form_gone",
          "Nothing was done: things have changed since the form was shown.",
        );
        return (await asRepeat(refusal)) ?? { view, typed, refusal };
      }
      try {
        return { to: view.back?.href, ...form.done(await perform(() => form.run(typed))) };
      } catch (error) {
        const refusal = asProblem(error, c.env);
        // This very form has changed what it was drawn with.
        if (refusal.code === "idempotency_key_reused") delete typed[DRAWN];
        return (refusal.status === 404 && ifGone) || { view, typed, refusal };
      }
    },
  });

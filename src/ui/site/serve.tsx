import { type Context, Hono } from "hono";
import { csrf } from "hono/csrf";
import type { Child } from "hono/jsx";
import * as z from "zod";
import type { Problem } from "../../platform/http/problem.ts";
import { asProblem } from "../../platform/http/serve.ts";
import type { Platform } from "../../platform/platform.ts";
import { HOUR, MINUTE } from "../../platform/time.ts";
import { Allowed, Card, CurrentQuery, Empty, Facts, Notice, TimeZone } from "../components.tsx";
import { humanize } from "../format.ts";
import type { Typed } from "../forms/fields.tsx";
import { Form, type Outcome, UNSEEN, WHOSE, Whose } from "../forms/form.tsx";
import { forPeople } from "../forms/plain-words.ts";
import { ANSWER, inView, Refusal } from "../forms/refusal.tsx";
import { MAX_FORM_BYTES, readSent, textsOf } from "../forms/sent.ts";
import { queryOf } from "../table.tsx";
import { carried, type Seal } from "./carried.ts";
import { type Frame, Layout, sendPage } from "./layout.tsx";
import type { PageRoute, Result, View } from "./site.tsx";

interface Site<Deps, Visitor> {
  name: string;
  /** Where a 401 leads. */
  signIn?: string;
  /** The dependencies, and the session where there is one. */
  identify(deps: Deps, c: Context): Promise<Visitor>;
  frame(visitor: Visitor | Deps, c: Context): Frame | Promise<Frame>;
  /** The account that is signed in, where two accounts' pages have the same addresses. */
  whose?(visitor: Visitor): string | undefined;
  /** Seals what cookies carry to a later page. A site whose outcomes hold secrets must have one. */
  vault?(deps: Deps): Seal;
}

const TROUBLES: Record<number, string> = {
  403: "Not allowed",
  404: "Not found",
  410: "This link no longer works",
  422: "That address is not valid",
};

/** Long enough to find a password, or to have a new link sent. */
const DRAFT_MS = HOUR;
/** A form's own bookkeeping, and what must never lie in a cookie or be drawn again. */
const NEVER_KEPT = /^_|password|secret|token|^key$/i;

const Told = z.object({
  message: z.string(),
  detail: z.string().optional(),
  secret: z.string().optional(),
  tone: z.enum(["good", "warn"]).optional(),
});
const Draft = z.object({ path: z.string(), whose: z.string().optional(), typed: z.record(z.string(), z.string()) });

const Done = ({ message, detail, secret, tone = "good" }: Outcome) => (
  <Notice tone={tone} title={message}>
    {secret ? <code class="secret">{secret}</code> : detail}
  </Notice>
);

const addressOf = (c: Context) => c.req.url.slice(new URL(c.req.url).origin.length);

/** A site's pages as a Hono app: its session, CSRF protection, its frame, and every error as a page. */
export function createSite<Deps extends Platform, Visitor>(site: Site<Deps, Visitor>, routes: PageRoute<Visitor>[]) {
  type SiteEnv = { Bindings: Deps; Variables: { visitor?: Visitor; whose?: string; unsent?: Typed } };
  type SiteContext = Context<SiteEnv>;
  type Drawn = Extract<Result, { view: View }>;
  const outcomes = carried(`${site.name}_outcome`, Told, MINUTE);
  const drafts = carried(`${site.name}_draft`, Draft, DRAFT_MS);
  const frameOf = async (c: SiteContext) => site.frame(c.get("visitor") ?? c.env, c);

  /** A cookie carries the outcome past the redirect, so that it is in no URL and a reload shows it no more. */
  async function moveOn(c: SiteContext, { to = c.req.path, message, ...rest }: Outcome) {
    if (message) await outcomes.put(c, { message, ...rest }, site.vault?.(c.env));
    if (c.req.path.endsWith("/sign-out")) {
      // Refused forms are in the browser's history, for Back to show.
      c.header("clear-site-data", '"cache"');
      drafts.clear(c);
    }
    return c.redirect(to, 303);
  }

  async function takeOutcome(c: SiteContext) {
    const outcome = c.req.method === "GET" ? await outcomes.get(c, site.vault?.(c.env)) : undefined;
    if (outcome) outcomes.clear(c);
    return outcome && <Done {...outcome} />;
  }

  async function send(
    c: SiteContext,
    frame: Frame,
    view: View,
    parts: { form?: Child; notice?: Child },
    refusal?: Problem,
  ) {
    const { body } = view;
    const render = (notice: Child) =>
      (
        <TimeZone.Provider value={frame.timeZone}>
          <CurrentQuery.Provider value={queryOf(c.req.url)}>
            <Allowed.Provider value={frame.allows ?? (() => true)}>
              <Whose.Provider value={c.get("whose")}>
                <Layout frame={frame} heading={view} path={c.req.path} notice={notice}>
                  {typeof body === "function"
                    ? body(parts.form)
                    : (body ?? <div class="card narrow">{parts.form}</div>)}
                </Layout>
              </Whose.Provider>
            </Allowed.Provider>
          </CurrentQuery.Provider>
        </TimeZone.Provider>
      ).toString();
    let html = await render(parts.notice);
    // A page may leave its form out, and the refusal must not go with it.
    if (refusal && !html.includes(` id="${ANSWER}"`))
      html = await render(<Refusal problem={refusal} fields={view.form?.fields} />);
    return sendPage(c, html, refusal?.code === UNSEEN ? 200 : refusal?.status, frame.brand?.logo);
  }

  async function draw(c: SiteContext, { view, typed, refusal }: Drawn) {
    const frame = await frameOf(c);
    const notice = await takeOutcome(c);
    if (!view.form) return send(c, frame, view, { notice }, refusal);
    if (frame.allows?.(c.req.path, "post") === false) {
      return send(c, frame, view, {
        notice,
        form: <Notice tone="plain" title="Your role may look, and not change this." />,
      });
    }
    const isDraft = Boolean(typed) && c.req.method === "GET";
    if (isDraft) drafts.clear(c);
    const foreseen = await view.form.foresee(typed);
    const form = (
      <Form
        action={view.form}
        address={addressOf(c)}
        back={view.back}
        cancels={!view.body}
        typed={typed}
        refusal={refusal}
        foreseen={foreseen}
        isDraft={isDraft}
      />
    );
    return send(c, frame, view, { notice, form }, refusal);
  }

  async function drawTrouble(c: SiteContext, refusal: Problem, more?: Child) {
    const frame = await frameOf(c);
    const { home, timeZone } = frame;
    // A second tap on Delete leads back to what the first has deleted.
    const hasOutcome = c.req.method === "GET" && (await outcomes.get(c, site.vault?.(c.env)));
    if (refusal.status === 404 && hasOutcome && home && home !== c.req.path) return c.redirect(home, 303);
    const body = [
      <Card>
        <div {...inView}>
          <Empty
            icon="alert"
            title={forPeople(refusal.message, timeZone)}
            action={home ? { href: home, label: "Back to the start" } : undefined}
          >
            Request <code>{c.env.requestId}</code>
          </Empty>
        </div>
      </Card>,
      more,
    ];
    const title = TROUBLES[refusal.status] ?? "This page is not available";
    return send(c, frame, { title, body }, { notice: await takeOutcome(c) }, refusal);
  }

  /** A form was not run. What was typed waits for the visitor's return, or else is shown for copying. */
  async function keepTyped(c: SiteContext, refusal: Problem, message: string, signIn?: string) {
    const { typed = c.get("unsent") ?? {} } = c.req.raw.bodyUsed ? {} : await readSent(c.req.raw, MAX_FORM_BYTES);
    const kept = Object.fromEntries(textsOf(typed).filter(([name]) => !NEVER_KEPT.test(name)));
    const hasText = Object.values(kept).some(Boolean);
    const whose = typeof typed[WHOSE] === "string" ? typed[WHOSE] : undefined;
    const waits = hasText && (await drafts.put(c, { path: c.req.path, whose, typed: kept }, site.vault?.(c.env)));
    if (signIn && waits === hasText) {
      const detail = waits ? "Sign in, and the form comes back with what you typed." : "Sign in, and send it again.";
      return moveOn(c, { to: signIn, tone: "warn", message, detail });
    }
    const told = (
      <Card title="What you typed">
        <p>
          {message} {waits ? "This is filled in for you when you next open the form." : "Copy this before you go on."}
        </p>
        <Facts of={Object.fromEntries(Object.entries(kept).map(([name, text]) => [humanize(name), text]))} />
      </Card>
    );
    return drawTrouble(c, refusal, hasText ? told : <p class="aside">{message}</p>);
  }

  const app = new Hono<SiteEnv>();
  for (const { path, serve } of routes) {
    app.use(path, csrf());
    app.on(["GET", "POST"], path, async (c: SiteContext) => {
      const visitor = await site.identify(c.env, c);
      c.set("visitor", visitor);
      c.set("whose", site.whose?.(visitor));
      const draft = c.req.method === "GET" ? await drafts.get(c, site.vault?.(c.env)) : undefined;
      const isOwn = draft?.path === c.req.path && (!draft.whose || draft.whose === c.get("whose"));
      const result = await serve(visitor, c, isOwn ? draft.typed : undefined);
      if (result instanceof Response) return result;
      return "view" in result ? draw(c, result) : moveOn(c, result);
    });
  }
  app.onError((error, c) => {
    const refusal = asProblem(error, c.env);
    const signIn =
      refusal.status === 401 && site.signIn
        ? `${site.signIn}?${new URLSearchParams({ next: addressOf(c) })}`
        : undefined;
    if (c.req.method === "POST" && (signIn || refusal.code === "link_expired"))
      return keepTyped(c, refusal, "Your session had ended, so nothing was done.", signIn);
    const wasNotRun = c.req.method === "POST" && (c.get("unsent") || !c.req.raw.bodyUsed);
    if (wasNotRun && refusal.status >= 500) return keepTyped(c, refusal, "This sending did nothing.");
    return signIn ? c.redirect(signIn, 303) : drawTrouble(c, refusal);
  });
  return app;
}

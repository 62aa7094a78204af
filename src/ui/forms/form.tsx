import { type Child, createContext, type PropsWithChildren, useContext } from "hono/jsx";
import * as z from "zod";
import { Problem, validate } from "../../platform/http/problem.ts";
import { sha256 } from "../../platform/ids.ts";
import { Allowed, type Link, Notice, TimeZone } from "../components.tsx";
import { humanize } from "../format.ts";
import { DRAWN, drawnWith, refuseIfOutdated, upToDate } from "./edits.ts";
import { type Fields, Input, readFields, type Typed } from "./fields.tsx";
import { forPeople, plainFault } from "./plain-words.ts";
import { inView, Refusal, useFaults } from "./refusal.tsx";

/** Holds a value that is new each time a form is drawn, by which a form that is sent twice is known. */
export const ONCE = "_once";
/** The button that draws the page again from what was typed, and does nothing. */
export const PREVIEW = "_preview";
/** Holds the page's way back, for a second sending that finds the page gone. */
export const BACK = "_back";
/** Holds the account that the form was drawn for, where an address does not say whose a page is. */
export const WHOSE = "_whose";
export const Whose = createContext<string | undefined>(undefined);

/** Holds a digest of the effect that was shown, so that a form never does what nobody has seen. */
const SEEN = "_seen";

export interface Outcome {
  message?: string;
  /** What else came of it, under the message. */
  detail?: string;
  /** `good` by default. `warn` suits a form that went through, and did not have the effect that was hoped for. */
  tone?: "good" | "warn";
  /** Shown on the next page, and never again. */
  secret?: string;
  /** By default, the page's `back`, or else the page itself. */
  to?: string;
}

export interface FormSpec<Schema extends z.ZodType, Answer> {
  fields?: Fields;
  /** The operation's own schema, so that a form takes exactly what the API takes. */
  schema?: Schema;
  submit: string;
  /** The label of a second button, which only draws the page again. */
  preview?: string;
  danger?: boolean;
  /** Its fields start with what is stored, and it asks again where that has changed by the time it is sent. */
  edits?: boolean;
  /** What `run` would do, as data and to look at. It must not depend on any field of free text. `summary` is also told afterwards. */
  effect?(input: z.output<Schema>): Promise<{ facts: unknown; view: Child; summary?: string }>;
  run(input: z.output<Schema>): Promise<Answer>;
  /** It may get the stored answer of an earlier sending, so it relies on nothing else that `run` did. */
  done: string | ((answer: Answer) => Outcome);
}

export interface Action extends Pick<FormSpec<never, never>, "submit" | "preview" | "danger" | "edits"> {
  fields: Fields;
  /** The effect of what was typed, or of what the form starts with. Or else why that would be refused. */
  foresee(typed?: Typed): Promise<Foreseen | Problem | undefined>;
  run(typed: Typed): Promise<unknown>;
  done(answer: unknown): Outcome;
}

export interface Foreseen {
  digest: string;
  view: Child;
}

/** The code of the refusal that only asks for a look at the effect. */
export const UNSEEN = "effect_unseen";

/** What is in the form, with something in each field of free text that is still blank. */
const filledIn = (fields: Fields, typed?: Typed): Typed =>
  Object.fromEntries(
    Object.entries(fields).map(([name, { value, type, options, read, optional }]) => {
      const given = typed ? typed[name] : (value ?? options?.[0]?.[0]);
      return [name, given || (type || options || read || optional ? "" : name)];
    }),
  );

const MAX_FAULTS = 10;
const Sending = z.object({ [ONCE]: z.uuid("This form is out of date. Send it again") });

/** Refuses as `validate` does, in words for a person. */
export function parsePlainly<Schema extends z.ZodType>(schema: Schema, value: unknown): z.output<Schema> {
  const result = schema.safeParse(value, { error: plainFault });
  if (result.success) return result.data;
  const errors = result.error.issues
    .slice(0, MAX_FAULTS)
    .map(({ path, message }) => ({ field: path.join("."), message }));
  throw new Problem(
    422,
    "invalid_request",
    errors.map(({ field, message }) => `${humanize(field || "form")}: ${message}`).join("; "),
    { errors },
  );
}

/** The one way to declare a form: its fields, the operation that it calls, and what to say afterwards. */
export function action<Schema extends z.ZodType, Answer>(spec: FormSpec<Schema, Answer>): Action {
  const { fields = {}, schema = z.object({}), run, done } = spec;
  const inputOf = (typed: Typed) => parsePlainly(schema, readFields(fields, typed)) as z.output<Schema>;
  let summary: string | undefined;
  async function effectOf(typed: Typed) {
    const effect = await spec.effect?.(inputOf(typed));
    return effect && { digest: await sha256(JSON.stringify(effect.facts)), view: effect.view, summary: effect.summary };
  }
  return {
    ...spec,
    fields,
    foresee: (typed) =>
      effectOf(filledIn(fields, typed && upToDate(fields, typed))).catch((error) =>
        error instanceof Problem ? error : Promise.reject(error),
      ),
    async run(typed) {
      refuseIfOutdated(fields, typed);
      const input = inputOf(typed);
      validate(Sending, typed);
      const effect = await effectOf(typed);
      summary = effect?.summary;
      if (!effect || effect.digest === typed[SEEN]) return run(input);
      throw new Problem(409, UNSEEN, "Nothing is done yet. Check what this will do, and send it again.");
    },
    done: (answer) => ({ detail: summary, ...(typeof done === "string" ? { message: done } : done(answer as Answer)) }),
  };
}

const hiddenInputs = (values: Record<string, string | false | undefined>) => (
  <>{Object.entries(values).map(([name, value]) => value && <input type="hidden" name={name} value={value} />)}</>
);

/** A button that sends a form with nothing to type. */
export const Post = ({ to, values, children }: PropsWithChildren<{ to: string; values?: Record<string, string> }>) =>
  !useContext(Allowed)(to, "post") ? null : (
    <form method="post" action={to}>
      {hiddenInputs({ [ONCE]: crypto.randomUUID(), [WHOSE]: useContext(Whose), ...values })}
      <button type="submit" class="button">
        {children}
      </button>
    </form>
  );

interface FormProps {
  action: Action;
  /** The page's own. Left to itself, a form would post to its fragment too, and a browser then focuses nothing. */
  address: string;
  back?: Link;
  /** Whether it offers the way back beside its button. */
  cancels: boolean;
  typed?: Typed;
  /** Whether `typed` was kept from a session that ended. */
  isDraft: boolean;
  refusal?: Problem;
  foreseen?: Foreseen | Problem;
}

export function Form({ action, address, back, cancels, typed: sent, isDraft, refusal, foreseen }: FormProps) {
  const { fields, submit, preview, danger, edits } = action;
  const isPreview = Boolean(sent?.[PREVIEW]);
  const isUnseen = refusal?.code === UNSEEN;
  // After a failure of ours the change may have landed all the same. So sending it again must count as a repeat, and
  // what it would do now says nothing of what it did.
  const isInDoubt = Boolean(refusal && refusal.status >= 500);
  const typed = sent && !isInDoubt ? upToDate(fields, sent) : sent;
  const effect = foreseen instanceof Problem || isInDoubt ? undefined : foreseen;
  const unforeseen = foreseen instanceof Problem ? foreseen : undefined;
  const problem = isPreview || isUnseen ? unforeseen : refusal;
  const faults = useFaults(problem);
  const textOf = (name: string) => (typeof typed?.[name] === "string" ? typed[name] : "");
  const hidden = {
    [ONCE]: (isInDoubt && textOf(ONCE)) || crypto.randomUUID(),
    [WHOSE]: useContext(Whose),
    [BACK]: back?.href,
    [DRAWN]: edits && ((isInDoubt && textOf(DRAWN)) || drawnWith(fields)),
    [SEEN]: isInDoubt ? textOf(SEEN) : effect?.digest,
  };
  const hasFile = Object.values(fields).some(({ type }) => type === "file");
  return (
    <form method="post" action={address} class="form" enctype={hasFile ? "multipart/form-data" : undefined}>
      {problem && <Refusal problem={problem} fields={fields} />}
      {isDraft && (
        <div {...inView}>
          <Notice tone="info" title="This is what you typed. It is not sent yet.">
            {hasFile && "Choose the file again."}
          </Notice>
        </div>
      )}
      {!typed && unforeseen?.status === 409 && (
        <Notice tone="warn" title={forPeople(unforeseen.message, useContext(TimeZone))} />
      )}
      {hiddenInputs(hidden)}
      {Object.entries(fields).map(([name, field]) => (
        <Input
          name={name}
          field={field}
          value={typed ? textOf(name) : (field.value ?? "")}
          error={faults.find((fault) => fault.name === name)?.message}
        />
      ))}
      {effect && (
        <section class="effect" {...((isUnseen || isPreview) && inView)}>
          {isUnseen && <Notice tone="info" title={refusal.message} />}
          <h2>What this will do</h2>
          {effect.view}
        </section>
      )}
      <div class="actions">
        {preview && (
          <button type="submit" class="button" name={PREVIEW} value="on" formnovalidate>
            {preview}
          </button>
        )}
        <button type="submit" class={danger ? "button danger" : "button primary"}>
          {submit}
        </button>
        {cancels && back && (
          <a class="button quiet" href={back.href}>
            Go back
          </a>
        )}
      </div>
    </form>
  );
}

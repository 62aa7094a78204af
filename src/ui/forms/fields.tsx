import { Problem } from "../../platform/http/problem.ts";
import { formatMoney, MAX_AMOUNT, toMajor } from "../../sdk/contract/money.ts";
import { toMinor } from "../format.ts";

export type Typed = Record<string, string | File>;

export interface Field {
  label: string;
  hint?: string;
  type?:
    | "text"
    | "email"
    | "password"
    | "url"
    | "tel"
    | "date"
    | "datetime-local"
    | "file"
    | "checkbox"
    | "textarea"
    | "hidden";
  /** What it starts with. A checkbox is ticked by any text. */
  value?: string | null;
  /** Makes it a list to choose from, of labels by value. */
  options?: [value: string, label: string][];
  /** Lets it be left blank, which gives the operation nothing, or null where it is `clearable`. */
  optional?: true | "clearable";
  unit?: string;
  attributes?: Record<string, string>;
  /** Turns the text into what the operation takes. */
  read?(text: string, typed: Typed): unknown;
}
export type Fields = Record<string, Field>;

/** What `read` throws, to say what is wrong with the text. */
export class Fault extends Error {}

export function readMoney(text: string, currency: string): number {
  const amount = toMinor(text, currency);
  // The schemas have this limit too, but would state it in minor units.
  if (Number(amount) > MAX_AMOUNT) throw new Fault(`Must be at most ${formatMoney(MAX_AMOUNT, currency)}`);
  if (amount !== undefined) return amount;
  throw new Fault(
    `Must be an amount in ${currency} such as ${toMajor(154_000, currency)}, with no more decimals than that`,
  );
}

type Extras = Partial<Field>;

export const moneyField = (label: string, currency: string, amount?: number, extras?: Extras): Field => ({
  label,
  unit: currency,
  value: amount ? toMajor(amount, currency) : "",
  attributes: { inputmode: "decimal" },
  read(text) {
    const typed = readMoney(text, currency);
    if (typed > 0) return typed;
    throw new Fault("Must be more than 0");
  },
  ...extras,
});

export const numberField = (label: string, value?: number | null, extras?: Extras): Field => ({
  label,
  value: value?.toString(),
  attributes: { inputmode: "decimal" },
  read(text) {
    const digits = extras?.unit === "%" ? text.replace(/ ?%$/, "") : text;
    if (/^\d+(\.\d+)?$/.test(digits)) return Number(digits);
    throw new Fault("Must be a number in plain digits, such as 12");
  },
  ...extras,
});

export const listField = (label: string, items?: string[] | null, extras?: Extras): Field => ({
  label,
  value: items?.join(", "),
  read: (text) => text.split(/[\s,]+/).filter(Boolean),
  ...extras,
});

export const checkbox = (label: string, ticked: boolean, hint?: string): Field => ({
  label,
  hint,
  type: "checkbox",
  value: ticked ? "on" : "",
});

/** For rotating a key or a secret. The operation gets seconds. */
export const overlapField: Field = {
  label: "The old one keeps working for",
  value: "86400",
  options: [
    ["3600", "1 hour"],
    ["86400", "24 hours"],
    ["604800", "7 days"],
    ["0", "No time at all: it has leaked"],
  ],
  read: Number,
};

/** A time on the wall clock of `timeZone`. The operation gets RFC 3339. */
export const timeField = (label: string, timeZone: string, at: number): Field => ({
  label,
  hint: `In ${timeZone} time.`,
  type: "datetime-local",
  value: Temporal.Instant.fromEpochMilliseconds(at).toZonedDateTimeISO(timeZone).toString().slice(0, 16),
  read(text) {
    try {
      return Temporal.PlainDateTime.from(text).toZonedDateTime(timeZone).toInstant().toString();
    } catch {
      throw new Fault("Must be a date and a time");
    }
  },
});

/** One `name: value` on each line. A name may hold a colon too, where a space follows the one that ends it. */
export function readPairs(text: string): [name: string, value: string][] {
  return (text.match(/\S.*/g) ?? []).map((line) => {
    const [, name, value] = /^(\S+?)(?:\s*:\s+|:(?=[^:]*$))(.+)$/.exec(line.trim()) ?? [];
    if (name && value) return [name, value];
    throw new Fault("Each line must be a name, a colon and a value");
  });
}

function readField({ type, optional, read }: Field, given: string | File | undefined, typed: Typed): unknown {
  if (type === "checkbox") return Boolean(given);
  if (given instanceof File && given.name) return given;
  const text = typeof given !== "string" ? "" : type === "password" ? given : given.trim();
  if (text) return read ? read(text, typed) : text;
  if (!optional) throw new Fault("Is required");
  return optional === "clearable" ? null : undefined;
}

/** What was typed, as an operation's input. It refuses as `validate` does, so that a form shows both alike. */
export function readFields(fields: Fields, typed: Typed): Record<string, unknown> {
  const errors: { field: string; message: string }[] = [];
  const entries = Object.entries(fields).flatMap(([name, field]) => {
    try {
      const value = readField(field, typed[name], typed);
      return value === undefined ? [] : [[name, value]];
    } catch (error) {
      if (!(error instanceof Fault)) throw error;
      errors.push({ field: name, message: error.message });
      return [];
    }
  });
  if (errors.length === 0) return Object.fromEntries(entries);
  const detail = errors.map(({ field, message }) => `${fields[field]?.label}: ${message}`).join("; ");
  throw new Problem(422, "invalid_request", detail, { errors });
}

interface InputProps {
  name: string;
  field: Field;
  value: string;
  error?: string;
}

function Control({ name, field, value, error }: InputProps) {
  const { type = "text", options, optional, attributes } = field;
  const common = {
    name,
    id: `field-${name}`,
    required: !optional && type !== "checkbox",
    "aria-invalid": error ? "true" : undefined,
    "aria-describedby": error || field.hint ? `about-${name}` : undefined,
    autocomplete: "off",
    ...attributes,
  };
  if (options) {
    // Otherwise a browser would choose the first option, and a form that is sent untouched would change the value.
    const unlisted =
      field.value && !options.some(([option]) => option === field.value) ? [[field.value, field.value]] : [];
    return (
      <select {...common}>
        {[...unlisted, ...options].map(([option, label]) => (
          <option value={option} selected={option === value}>
            {label}
          </option>
        ))}
      </select>
    );
  }
  if (type === "textarea") return <textarea {...common}>{value}</textarea>;
  if (type === "checkbox") return <input {...common} type={type} checked={Boolean(value)} />;
  const keepsValue = type !== "password" && type !== "file";
  return (
    <input {...common} type={type} value={keepsValue ? value : undefined} dir={type === "text" ? "auto" : undefined} />
  );
}

export function Input(props: InputProps) {
  const { name, field, error } = props;
  if (field.type === "hidden") return <input type="hidden" name={name} value={props.value} />;
  return (
    <div class={field.type === "checkbox" ? "field tick" : "field"}>
      <label for={`field-${name}`}>
        {field.label}
        {field.optional && !field.options && <small> (optional)</small>}
      </label>
      <div class="control">
        {field.unit && <span>{field.unit}</span>}
        <Control {...props} />
      </div>
      {(error || field.hint) && (
        <small id={`about-${name}`} class={error ? "fault" : undefined}>
          {error ?? field.hint}
        </small>
      )}
    </div>
  );
}

import * as z from "zod";
import { DAY, HOUR, MINUTE, SECOND } from "./time.ts";

const UNIT_MS: Record<string, number> = { ms: 1, s: SECOND, m: MINUTE, h: HOUR, d: DAY };
const DURATION = /^(\d{1,6}(?:\.\d{1,3})?)(ms|s|m|h|d)$/;

/** Text such as `15s`, as milliseconds. */
export const Duration = z
  .string()
  .trim()
  .transform((text) => {
    const [, amount, unit = ""] = DURATION.exec(text) ?? [];
    return Math.round(Number(amount) * (UNIT_MS[unit] ?? 0)) || 0;
  })
  .refine((ms) => ms > 0, "must be a duration above zero, such as 15s, 10m, 2h or 30d");

export const CommaList = <Item>(item: z.ZodType<Item, string>) =>
  z
    .string()
    .transform((text) => text.split(",").map((part) => part.trim()))
    .pipe(z.array(item));

/** A wrangler file may hold a real boolean where the process environment holds text. */
export const Switch = z.union([z.boolean(), z.stringbool()], "must be true or false");

export const Secret = z.string("is not set").min(16, "must be at least 16 characters");

export const HttpUrl = z.url({ protocol: /^https?$/, error: "must be an http or https URL" });

/** Names each bad setting, and never repeats a value: some are secrets. */
export class SettingsError extends Error {}

export function parseSettings<Schema extends z.ZodType>(schema: Schema, env: unknown): z.output<Schema> {
  const result = schema.safeParse(env);
  if (result.success) return result.data;
  const faults = result.error.issues.map(({ path, message }) => `${String(path[0])}: ${message}`);
  throw new SettingsError(`Bad settings. ${[...new Set(faults)].join("; ")}`);
}

/** An isolate is handed the same `env` on every call, so whatever is built from it is built once. */
export function oncePerEnv<Env extends object, Built>(build: (env: Env) => Built): (env: Env) => Built {
  const built = new WeakMap<Env, Built>();
  return (env) => {
    if (!built.has(env)) built.set(env, build(env));
    return built.get(env) as Built;
  };
}

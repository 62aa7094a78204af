import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { createClient } from "../sdk/client/index.ts";
import { api } from "./api.ts";
import { misuse } from "./failure.ts";
import { readState } from "./files.ts";
import { requireRestored, stateDirOf } from "./local/settings.ts";
import type { OutputOptions } from "./output.ts";

/** Where a pair of Workers is, and its keys: the contents of local.json, and of what a deploy saves. */
export interface Addresses {
  billing_url: string;
  estate_url: string;
  admin_key: string;
  app_key: string;
  ops_key: string;
  sources: Record<string, string>;
}

export interface CommonOptions extends OutputOptions {
  config?: string;
}

type Field = Exclude<keyof Addresses, "sources">;
export type Connection = ReturnType<typeof connect>;

export function httpUrl(text: string, name: string): string {
  const url = URL.parse(text);
  if (url && /^https?:$/.test(url.protocol) && !url.username && !url.password) return text;
  throw misuse(`${name} must be an http or https URL with no password in it, such as http://127.0.0.1:3000.`);
}

/** Each caller is made when it is first needed, so a command asks only for the keys that it uses. */
export function connect(known: Partial<Addresses>, source = "the given addresses") {
  function need(field: Field): string {
    const value = String(known[field] ?? "").trim();
    if (!value) {
      const mend = `Start the Workers here, pass --config, or set DOORBELL_${field.toUpperCase()}.`;
      throw misuse(`No ${field} was found in ${source}. ${mend}`);
    }
    if (/[^\x21-\x7e]/.test(value)) throw misuse(`${field} holds a space, or a character outside ASCII.`);
    return field.endsWith("_url") ? httpUrl(value, field).replace(/\/+$/, "") : value;
  }
  return {
    need,
    hasEstate: Boolean(known.estate_url),
    has: (...fields: Field[]) => fields.every((field) => known[field]),
    sources: known.sources ?? {},
    admin: () => createClient({ url: need("billing_url"), key: need("admin_key") }),
    app: () => createClient({ url: need("billing_url"), key: need("app_key") }),
    ops: () => api(need("estate_url"), need("ops_key")),
  };
}

/** DOORBELL_BILLING_URL, DOORBELL_ADMIN_KEY and the like. */
export function givenAddresses(): Partial<Addresses> {
  const given = Object.entries(process.env).flatMap(([name, value]) => {
    const field = /^DOORBELL_(\w+_(?:URL|KEY))$/.exec(name)?.[1];
    return field && value ? [[field.toLowerCase(), value]] : [];
  });
  return Object.fromEntries(given);
}

/** The environment first, then the `--config` file, or else the local.json that `doorbell start` wrote. */
export function findConnection({ config }: CommonOptions): Connection {
  const path = config ?? join(stateDirOf(process.env), "local.json");
  const saved = readState<Addresses>(path);
  if (config && !saved) throw misuse(`There is no file ${config}.`);
  const given = givenAddresses();
  if (!config && !given.billing_url) requireRestored(dirname(path));
  // After `start billing` alone, local.json names the place of an estate that has never run.
  const hasRun = (worker: string) => existsSync(join(dirname(path), worker));
  const isAbsent = !given.estate_url && !hasRun("estate") && (!config || hasRun("billing"));
  return { ...connect({ ...saved, ...given }, path), ...(isAbsent && { hasEstate: false }) };
}

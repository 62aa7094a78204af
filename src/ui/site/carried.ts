import type { Context } from "hono";
import { decodeBase64Url, encodeBase64Url } from "hono/utils/encode";
import type * as z from "zod";
import { privateCookie } from "./cookies.ts";

/** A browser keeps 4,096 bytes of a cookie, its name included, and a server may refuse 16 KB of headers. */
const COOKIE_CHARS = 3600;
const MAX_COOKIES = 3;

export interface Seal {
  seal(text: string): Promise<string>;
  open(sealed: string): Promise<string>;
}

/** A value that waits in cookies for a later page, so that it is in no address and in no database. */
export function carried<Value>(name: string, schema: z.ZodType<Value>, lifeMs: number) {
  const cookies = Array.from({ length: MAX_COOKIES }, (_, i) => privateCookie(i === 0 ? name : `${name}_${i}`));
  const clear = (c: Context, from = 0) => {
    for (const cookie of cookies.slice(from)) if (cookie.get(c)) cookie.clear(c);
  };
  return {
    clear,
    /** Gives false, and keeps nothing, where the value does not fit. */
    async put(c: Context, value: Value, vault?: Seal) {
      const text = JSON.stringify(value);
      const packed = encodeBase64Url(new TextEncoder().encode((await vault?.seal(text)) ?? text).buffer as ArrayBuffer);
      const parts = packed.match(new RegExp(`.{1,${COOKIE_CHARS}}`, "g")) ?? [];
      if (parts.length > MAX_COOKIES) return false;
      for (const [i, part] of parts.entries()) cookies[i]?.set(c, part, lifeMs);
      clear(c, parts.length);
      return true;
    },
    async get(c: Context, vault?: Seal): Promise<Value | undefined> {
      const packed = cookies.map((cookie) => cookie.get(c) ?? "").join("");
      if (!packed) return undefined;
      try {
        const text = new TextDecoder().decode(decodeBase64Url(packed));
        return schema.parse(JSON.parse((await vault?.open(text)) ?? text));
      } catch {
        clear(c);
        return undefined;
      }
    },
  };
}

import type { Context } from "hono";
import { getCookie, setCookie } from "hono/cookie";

/**
 * The `__Host-` prefix makes a cookie Secure, and keeps a sibling domain from planting one. Chromium and Firefox
 * take such a cookie from http://127.0.0.1. Safari does not, so it gets a plain one there, and only there.
 */
function prefixFor(c: Context): "host" | undefined {
  const isLocal = /^http:\/\/(127\.0\.0\.1|localhost)[:/]/.test(c.req.url);
  return isLocal && /Version\/.*Safari/.test(c.req.header("user-agent") ?? "") ? undefined : "host";
}

/** A cookie that no script can read, and that no other site's form sends. */
export const privateCookie = (name: string) => {
  const set = (c: Context, value: string, lifeMs: number) =>
    setCookie(c, name, value, { prefix: prefixFor(c), httpOnly: true, sameSite: "Lax", maxAge: lifeMs / 1000 });
  return { set, get: (c: Context) => getCookie(c, name, prefixFor(c)), clear: (c: Context) => set(c, "", 0) };
};

import type { Env, Hono } from "hono";
import scalar from "../../../node_modules/@scalar/api-reference/package.json" with { type: "json" };
import { mountAssets } from "./layout.tsx";

// Scalar, copyright Scalar, under the MIT licence. Its package exports no path to this build.
const loadScalar = () => import("../../../node_modules/@scalar/api-reference/dist/browser/standalone.js");

/** Everything of Scalar's that would call another host is off. A key that is typed in is not stored. */
const CONFIGURATION = {
  url: "/openapi.json",
  withDefaultFonts: false,
  telemetry: false,
  agent: { disabled: true },
  mcp: { disabled: true },
  showDeveloperTools: "never",
  hideClientButton: true,
  persistAuth: false,
  documentDownloadType: "direct",
  orderSchemaPropertiesBy: "preserve",
};

/** Scalar writes its own styles into the page. The policy holds it to this host, whatever a later version tries. */
const PAGE_HEADERS = {
  "content-security-policy":
    "default-src 'none'; script-src 'self'; style-src 'unsafe-inline'; img-src 'self' data: blob:; connect-src 'self'; form-action 'none'; base-uri 'none'; frame-ancestors 'none'",
  "x-content-type-options": "nosniff",
  "referrer-policy": "same-origin",
  "cache-control": "no-cache",
};

const scriptHeaders = (caching: string) => ({
  "content-type": "text/javascript; charset=utf-8",
  "cache-control": caching,
});

const Page = () => (
  <html lang="en">
    <head>
      <meta charset="utf-8" />
      <meta name="viewport" content="width=device-width, initial-scale=1" />
      <title>API reference · Doorbell</title>
      <link rel="icon" href="/assets/icon.svg" />
    </head>
    <body>
      <noscript>
        The reference needs JavaScript. The same is in <a href="/openapi.json">the OpenAPI document</a>.
      </noscript>
      <div id="reference" />
      <script src={`/assets/scalar.js?v=${scalar.version}`} />
      <script src="/assets/reference.js" />
    </body>
  </html>
);

/** Serves the pages' assets, and `/docs`, in which Scalar draws the app's own `/openapi.json`. */
export function mountReferenceAndAssets<E extends Env>(app: Hono<E>) {
  mountAssets(app);
  app.get("/docs", async (c) => c.html(`<!doctype html>${await (<Page />)}`, 200, PAGE_HEADERS));
  app.get("/assets/scalar.js", async (c) =>
    c.body((await loadScalar()).default, 200, scriptHeaders("public, max-age=31536000, immutable")),
  );
  app.get("/assets/reference.js", (c) =>
    c.body(
      `Scalar.createApiReference("#reference", { ...${JSON.stringify(CONFIGURATION)}, servers: [{ url: location.origin }] });`,
      200,
      scriptHeaders("no-cache"),
    ),
  );
}

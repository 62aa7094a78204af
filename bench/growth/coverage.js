// Which routes of the two APIs and the three sites no timed step has had an answer from.
import { subscribe } from "node:diagnostics_channel";
import { build } from "esbuild";
import { call } from "../load.js";

const SITES = `import { createConsole } from "./src/console/app.tsx";
  import { landlordSite } from "./src/estate/pages/site.tsx";
  import { portal } from "./src/portal/site.tsx";
  export default { billing: [createConsole(), portal], estate: [landlordSite] };`;

const [answered, forms] = [[], []];
let isTiming = false;
subscribe("undici:request:headers", ({ request: { method, origin, path }, response }) => {
  if (isTiming && response.statusCode < 400) answered.push({ method, url: new URL(path, origin) });
});

export function counted(run) {
  isTiming = true;
  return Promise.try(run).finally(() => {
    isTiming = false;
  });
}

/** Every page takes a POST, but it is a route of its own only where some form leads to it. */
export function noteForms(origin, html) {
  for (const [, path] of html.matchAll(/<form method="post" action="([^"]+)"/g)) {
    forms.push({ method: "POST", url: new URL(path, origin) });
  }
}

async function pagesByWorker() {
  const options = { bundle: true, format: "esm", platform: "node", write: false, loader: { ".woff": "empty" } };
  const { outputFiles } = await build({
    ...options,
    stdin: { contents: SITES, resolveDir: "." },
    external: ["@scalar/*"],
  });
  return (await import(`data:text/javascript;base64,${Buffer.from(outputFiles[0].text).toString("base64")}`)).default;
}

export async function untimedRoutes(site) {
  const untimed = [];
  for (const [worker, sites] of Object.entries(await pagesByWorker())) {
    const origin = site[`${worker}_url`];
    const { paths } = await call(`${origin}/openapi.json`, "");
    const operations = Object.keys(paths).flatMap((path) =>
      Object.keys(paths[path]).map((method) => ({ method: method.toUpperCase(), path })),
    );
    const pages = sites.flatMap(({ routes }) => routes).filter(({ path }) => !/\*|no-such-page/.test(path));
    const routes = [...operations, ...pages].map((route) => ({
      ...route,
      pattern: new RegExp(`^${route.path.replaceAll(/{\w+}|:\w+/g, "[^/]+")}$`),
    }));
    const routeOf = ({ method, url }) =>
      url.origin === origin && routes.find((route) => route.method === method && route.pattern.test(url.pathname));
    const [timed, withForm] = [answered, forms].map((requests) => new Set(requests.map(routeOf)));
    const due = routes.filter((route, i) => i < operations.length || route.method === "GET" || withForm.has(route));
    untimed.push(...due.filter((route) => !timed.has(route)).map(({ method, path }) => `${worker}: ${method} ${path}`));
  }
  return untimed;
}

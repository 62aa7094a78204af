import type { Context } from "hono";
import type * as z from "zod";
import { type Form, parseJson, readBody, readForm } from "./body.ts";
import { Problem, type ProblemStatus, validate } from "./problem.ts";
import { bearerToken, trustBearer } from "./rate-limit.ts";

export const DEFAULT_MAX_BYTES = 64 * 1024;

/** Everything that is said of a route. Its validation and its OpenAPI entry both come from this. */
export interface RouteSpec {
  method: "get" | "post" | "put" | "patch" | "delete";
  /** In OpenAPI form: `/v1/endpoints/{id}`. */
  path: string;
  summary: string;
  description?: string;
  query?: z.ZodObject;
  body?: z.ZodType;
  /** JSON by default. Given a media type, the handler reads `incoming.bytes()` itself. */
  accepts?: "form" | `${string}/${string}`;
  maxBytes?: number;
  /** Left out of OpenAPI, and so of what is promised to stay: only the `doorbell` command calls it. */
  unlisted?: boolean;
  /** 200 by default. */
  status?: 200 | 201 | 202;
  /** A JSON schema, or the media type of a Response that the handler makes. */
  response: z.ZodType | `${string}/${string}`;
  /** The codes that are particular to this route, by status. */
  refusals?: Partial<Record<ProblemStatus, string>>;
  /** Limits that the schemas and `maxBytes` do not show, as sentences. */
  limits?: string;
  /**
   * OpenAPI's example is made from the schemas and samples.ts, and these fields are laid over it. `params` are those of
   * the path and the query. A body that has no schema, such as a text, is given here whole.
   */
  example?: { params?: Record<string, string>; request?: unknown; response?: unknown };
}

export interface Incoming {
  c: Context;
  spec: RouteSpec;
  /** The body, read once and capped. */
  bytes(): Promise<Uint8Array>;
  /** The same of a route that accepts a form, in place of `bytes`. */
  form(): Promise<Form>;
}

/** Decides who is calling, and hands the route what it may use. It runs before the body is read. */
export interface Guard<Deps, Call> {
  /** The bearer credential that it takes, for OpenAPI. */
  credential?: { name: string; description: string };
  /** Headers that it honours on a POST, with their descriptions. */
  postHeaders?: Record<string, string>;
  admit(deps: Deps, incoming: Incoming, next: (call: Call) => Promise<Response>): Promise<Response>;
}

export interface Route<Deps> {
  spec: RouteSpec;
  tag: string;
  guard: Pick<Guard<never, never>, "credential" | "postHeaders">;
  serve: (deps: Deps, c: Context) => Promise<Response>;
}

type ParamNames<Path> = Path extends `${string}{${infer Name}}${infer Rest}` ? Name | ParamNames<Rest> : never;
type Parsed<Schema> = Schema extends z.ZodType ? z.output<Schema> : undefined;

interface Input<Spec extends RouteSpec> {
  params: Record<ParamNames<Spec["path"]>, string>;
  query: Parsed<Spec["query"]>;
  body: Parsed<Spec["body"]>;
  /** A JSON body as it was posted. */
  text: string;
  incoming: Incoming;
}

type Answer<Spec extends RouteSpec> =
  Response | (Spec["response"] extends z.ZodType ? Parsed<Spec["response"]> : never);

/** A filter that is misspelt must not pass for none. */
function refuseUnknownParameters({ c, spec }: Incoming) {
  const known = Object.keys(spec.query?.shape ?? {});
  const field = Object.keys(c.req.query())
    .find((name) => !known.includes(name))
    ?.slice(0, 100);
  if (field === undefined) return;
  const message = `Is no query parameter of this route, which takes ${known.join(", ") || "none"}`;
  throw new Problem(422, "invalid_request", `${field}: ${message}`, { errors: [{ field, message }] });
}

async function readInput(incoming: Incoming) {
  const { c, spec } = incoming;
  // A filter left empty, as in `?status=`, is no filter.
  const given = spec.query && Object.entries(c.req.query()).filter(([, value]) => value !== "");
  const query = spec.query && validate(spec.query, Object.fromEntries(given ?? []));
  const params = c.req.param();
  // A customer is stored under a reference that was trimmed.
  if (params.external_ref) params.external_ref = params.external_ref.trim();
  const input = { params, query, body: undefined as unknown, text: "", incoming };
  if (spec.body && spec.accepts === "form") {
    input.body = validate(spec.body, await incoming.form());
  } else if (spec.body) {
    const { text, value } = parseJson(await incoming.bytes());
    input.text = text;
    input.body = validate(spec.body, value);
  }
  return input;
}

/** Makes routes that share a guard and an OpenAPI tag. A handler returns the answer's JSON, or a whole Response. */
export function routesBehind<Deps, Call>(guard: Guard<Deps, Call>, tag: string) {
  return <const Spec extends RouteSpec>(
    spec: Spec,
    handler: (call: Call, input: Input<Spec>) => Promise<Answer<Spec>> | Answer<Spec>,
  ): Route<Deps> => ({
    spec,
    tag,
    guard,
    serve(deps, c) {
      let read: Promise<Uint8Array> | undefined;
      let parsed: Promise<Form> | undefined;
      const { maxBytes = DEFAULT_MAX_BYTES } = spec;
      const bytes = () => (read ??= readBody(c.req.raw, maxBytes));
      const form = () => (parsed ??= readForm(c.req.raw, maxBytes));
      const incoming = { c, spec, bytes, form };
      return guard.admit(deps, incoming, async (call) => {
        if (guard.credential) trustBearer(c.req.raw);
        // Open routes are called by providers and monitors, which add parameters of their own.
        if (guard.credential) refuseUnknownParameters(incoming);
        const answer = await handler(call, (await readInput(incoming)) as Input<Spec>);
        return answer instanceof Response ? answer : jsonText(JSON.stringify(answer), spec.status);
      });
    },
  });
}

export const anyone = <Deps>(): Guard<Deps, Deps> => ({ admit: (deps, _incoming, next) => next(deps) });

export { bearerToken };

/** An answer that is already JSON text. */
export const jsonText = (text: string, status = 200) =>
  new Response(text, { status, headers: { "content-type": "application/json" } });

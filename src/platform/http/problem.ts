import type * as z from "zod";

export const TITLES = {
  400: "Bad Request",
  401: "Unauthorized",
  402: "Payment Required",
  403: "Forbidden",
  404: "Not Found",
  405: "Method Not Allowed",
  409: "Conflict",
  410: "Gone",
  413: "Content Too Large",
  415: "Unsupported Media Type",
  422: "Unprocessable Content",
  429: "Too Many Requests",
  500: "Internal Server Error",
  502: "Bad Gateway",
  503: "Service Unavailable",
} as const;
export type ProblemStatus = keyof typeof TITLES;

/** A refusal. Its message is shown to the caller, so it names the cause and holds nothing secret. */
export class Problem extends Error {
  readonly status: ProblemStatus;
  readonly code: string;
  /** More members for the document. `retry_after` (seconds) also becomes the header. */
  readonly members: Record<string, unknown>;

  constructor(status: ProblemStatus, code: string, detail: string, members: Record<string, unknown> = {}) {
    super(detail);
    this.status = status;
    this.code = code;
    this.members = members;
  }

  toResponse(requestId?: string): Response {
    const { status, code, message: detail, members } = this;
    const headers = new Headers({ "content-type": "application/problem+json" });
    if (status === 401) headers.set("www-authenticate", "Bearer");
    if (members.retry_after) headers.set("retry-after", String(members.retry_after));
    const document = { type: "about:blank", title: TITLES[status], status, code, detail, ...members };
    return new Response(JSON.stringify({ ...document, request_id: requestId }), { status, headers });
  }
}

/** Gives the row, or refuses with `<thing>_not_found`. */
export function found<Row>(row: Row | undefined | null, thing: string): Row {
  if (row) return row;
  throw new Problem(404, `${thing}_not_found`, `There is no such ${thing.replaceAll("_", " ")}.`);
}

const MAX_FAULTS_SHOWN = 10;

/** The 422 that names each field at fault. */
export function invalidRequest(faults: { field: string; message: string }[]): Problem {
  const errors = faults
    .slice(0, MAX_FAULTS_SHOWN)
    .map(({ field, message }) => ({ field: field.slice(0, 100), message: message.slice(0, 200) }));
  const detail = errors.map(({ field, message }) => (field ? `${field}: ${message}` : message)).join("; ");
  return new Problem(422, "invalid_request", detail, { errors });
}

/** Refuses one field that no schema can judge alone, as a schema would, so that a form shows it in place. */
export const invalidField = (field: string, message: string) => invalidRequest([{ field, message }]);

/** Gives the parsed value, or refuses with 422 `invalid_request` and each field's fault. */
export function validate<Schema extends z.ZodType>(schema: Schema, value: unknown): z.output<Schema> {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  throw invalidRequest(result.error.issues.map(({ path, message }) => ({ field: path.join("."), message })));
}

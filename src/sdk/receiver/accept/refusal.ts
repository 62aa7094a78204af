const TITLES = { 400: "Bad Request", 401: "Unauthorized", 404: "Not Found", 413: "Content Too Large" };

/** A request that is not taken. Its message is shown to the sender, and its cause only logged. */
export class Refusal extends Error {
  readonly status: keyof typeof TITLES;
  readonly code: string;

  constructor(status: keyof typeof TITLES, code: string, detail: string, options?: ErrorOptions) {
    super(detail, options);
    this.status = status;
    this.code = code;
  }

  toResponse(): Response {
    const { status, code, message: detail } = this;
    const document = { type: "about:blank", title: TITLES[status], status, code, detail };
    return new Response(JSON.stringify(document), { status, headers: { "content-type": "application/problem+json" } });
  }
}

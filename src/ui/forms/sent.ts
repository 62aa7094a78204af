import { joinChunks, parseForm, readForm } from "../../platform/http/body.ts";
import { Problem } from "../../platform/http/problem.ts";
import { formatNumber } from "../format.ts";
import type { Typed } from "./fields.tsx";

export const MAX_FORM_BYTES = 128 * 1024;
/** Past this, a form is refused unread. No photo from a phone comes near it. */
const MAX_SKIMMED_BYTES = 64 * 1024 * 1024;

export interface Sent {
  typed?: Typed;
  refusal?: Problem;
}

export const textsOf = (typed: Typed) =>
  Object.entries(typed).filter((entry): entry is [string, string] => typeof entry[1] === "string");

/** The two ends of a multipart body are still a form, with the middle cut out of its file. */
async function endsOf(body: ReadableStream<Uint8Array>) {
  const head: Uint8Array[] = [];
  const tail: Uint8Array[] = [];
  const size = (chunks: Uint8Array[]) => chunks.reduce((sum, chunk) => sum + chunk.length, 0);
  for await (const chunk of body) {
    (size(head) < MAX_FORM_BYTES ? head : tail).push(chunk);
    while (size(tail.slice(1)) >= MAX_FORM_BYTES) tail.shift();
  }
  return joinChunks([...head, ...tail]);
}

function tooLarge(maxBytes: number) {
  const megabytes = Math.floor(maxBytes / 1024 / 1024);
  const limit = megabytes > 0 ? `${formatNumber(megabytes)} MB` : `${Math.floor(maxBytes / 1024)} KB`;
  return new Problem(413, "body_too_large", `That is too large to send. The limit is ${limit}.`);
}

/** What a form sent. Where its file is too large, what was typed beside the file comes with the refusal. */
export async function readSent(request: Request, maxBytes: number): Promise<Sent> {
  if (request.method !== "POST") return {};
  const type = request.headers.get("content-type");
  const length = Number(request.headers.get("content-length"));
  try {
    if (request.body && type?.startsWith("multipart/") && length > maxBytes && length <= MAX_SKIMMED_BYTES) {
      const typed = await parseForm(await endsOf(request.body), type);
      const kept = textsOf(typed).filter(([, text]) => text.length < MAX_FORM_BYTES / 2);
      return { typed: Object.fromEntries(kept), refusal: tooLarge(maxBytes) };
    }
    return { typed: await readForm(request, maxBytes) };
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    return { refusal: error.status === 413 || length > maxBytes ? tooLarge(maxBytes) : error };
  }
}

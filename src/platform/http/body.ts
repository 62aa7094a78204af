import { readCapped } from "../../sdk/receiver/accept/body.ts";
import { withDeadline } from "../time.ts";
import { childTexts } from "./json-text.ts";
import { Problem } from "./problem.ts";
import { enterRoom } from "./room.ts";

const MAX_DISCARDED_BYTES = 32 * 1024 * 1024;
const DISCARD_MS = 500;

const utf8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: false });

/** Reads until the stream ends or more than `maxBytes` have come, and then lets the rest go. */
export async function readPrefix(stream: ReadableStream<Uint8Array>, maxBytes: number, chunks: Uint8Array[] = []) {
  let size = 0;
  for await (const chunk of stream) {
    chunks.push(chunk);
    size += chunk.length;
    if (size > maxBytes) break;
  }
  return chunks;
}

export function joinChunks(chunks: Uint8Array[]): Uint8Array {
  if (chunks.length === 1 && chunks[0]) return chunks[0];
  const joined = new Uint8Array(chunks.reduce((size, chunk) => size + chunk.length, 0));
  chunks.reduce((offset, chunk) => {
    joined.set(chunk, offset);
    return offset + chunk.length;
  }, 0);
  return joined;
}

const tooLarge = (maxBytes: number) => new Problem(413, "body_too_large", `The body may be at most ${maxBytes} bytes.`);

export async function readBody(request: Request, maxBytes: number): Promise<Uint8Array> {
  const bytes = await readCapped(request, maxBytes);
  if (bytes) return bytes;
  throw tooLarge(maxBytes);
}

/**
 * A client that is still sending when the connection closes sees a broken pipe, and never the refusal. So a body
 * that was left unread is read away first, unless it is huge or slow.
 */
export async function discardUnread(request: Request) {
  if (request.bodyUsed || !(Number(request.headers.get("content-length")) <= MAX_DISCARDED_BYTES)) return;
  await withDeadline(DISCARD_MS, Promise.resolve(request.body?.pipeTo(new WritableStream()))).catch(() => {});
}

/** An empty body reads as `{}`, so that a call whose fields are all optional needs none. */
export function parseJson(bytes: Uint8Array): { text: string; value: unknown } {
  let text: string;
  let value: unknown;
  try {
    text = utf8.decode(bytes) || "{}";
    value = JSON.parse(text);
  } catch {
    // The parser's own message quotes the body, which may hold a password.
    throw new Problem(400, "invalid_json", "The body must be valid JSON in UTF-8.");
  }
  childTexts(text); // Refuses deep nesting.
  return { text, value };
}

export type Form = Record<string, string | File>;

async function fieldsOf(message: Request | Response): Promise<Form> {
  try {
    return Object.fromEntries(await message.formData());
  } catch {
    throw new Problem(400, "invalid_form", "The body must be a form: multipart/form-data where it carries a file.");
  }
}

export const parseForm = (bytes: Uint8Array, contentType: string | null) =>
  fieldsOf(new Response(bytes, { headers: { "content-type": contentType ?? "" } }));

/** Reads a form once there is room for it, and keeps no copy of its files. */
export async function readForm(request: Request, maxBytes: number): Promise<Form> {
  const declared = request.headers.get("content-length");
  if (Number(declared) > maxBytes) throw tooLarge(maxBytes);
  await enterRoom(request, Number(declared ?? maxBytes));
  if (declared !== null) return fieldsOf(request);

  let size = 0;
  const cap = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller) {
      size += chunk.length;
      if (size > maxBytes) controller.terminate();
      else controller.enqueue(chunk);
    },
  });
  const headers = { "content-type": request.headers.get("content-type") ?? "" };
  const reading = fieldsOf(new Response(request.body?.pipeThrough(cap), { headers }));
  return reading.finally(() => (size > maxBytes ? Promise.reject(tooLarge(maxBytes)) : undefined));
}

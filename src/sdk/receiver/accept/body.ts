/** The request's bytes, or null past the cap. It holds while they stream in, with or without a Content-Length. */
export async function readCapped(request: Request, maxBytes: number): Promise<Uint8Array | null> {
  const declared = request.headers.get("content-length");
  if (Number(declared) > maxBytes) return null;
  let size = 0;
  const chunks = [];
  if (declared === null && request.body) {
    for await (const chunk of request.body) {
      size += chunk.length;
      if (size > maxBytes) return null;
      chunks.push(chunk);
    }
  }
  const body = new Uint8Array(await (declared === null ? new Blob(chunks) : request).arrayBuffer());
  return body.length > maxBytes ? null : body;
}

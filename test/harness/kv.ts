/** KV as it is in production: a write shows only after 60 s, and a second one within a second is refused. */
export function laggingKv() {
  const writes = [];
  const refused = [];
  return {
    writes,
    refused,
    async get(key) {
      const visible = writes.findLast((write) => write.key === key && write.at <= Date.now() - 60_000);
      return visible ? JSON.parse(visible.value) : null;
    },
    async put(key, value) {
      if (writes.some((write) => write.key === key && write.at > Date.now() - 1000)) {
        refused.push(key);
        throw new Error("KV PUT failed: 429 Too Many Requests");
      }
      writes.push({ key, value, at: Date.now() });
    },
  };
}

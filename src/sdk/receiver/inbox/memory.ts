import { type Arrival, CursorError, DAY_MS, type EventKey, type InboxRecord, isUnfinished, UNSEEN } from "../events.ts";
import type { InboxStore } from "./store.ts";

interface Row {
  seq: number;
  record: Omit<InboxRecord, "hasBody">;
  body: Uint8Array | null;
  headers: Arrival["headers"];
}

const keyOf = ({ source, id }: EventKey) => JSON.stringify([source, id]);
const present = (row: Row): InboxRecord => ({ ...row.record, hasBody: row.body !== null });

/** For tests and development: what it holds is gone when the process ends. */
export function memoryInboxStore(): InboxStore {
  const rows = new Map<string, Row>();
  const pending = new Set<Row>();
  const keepDays = new Map<string, number>();
  let seq = 0;

  const dueAt = (row: Row) => row.record.nextAt ?? Infinity;

  return {
    add({ source, id, type, body, headers, keepIdsDays }, progress, now) {
      if (keepIdsDays) keepDays.set(source, keepIdsDays);
      const known = rows.get(keyOf({ source, id }));
      const isUnseen = known?.record.status === "ignored" && UNSEEN.includes(known.record.reason ?? "");
      if (known && !(isUnseen && progress.status === "pending")) return false;
      const record = { source, id, type, receivedAt: known?.record.receivedAt ?? now, ...progress };
      const row = { seq: known?.seq ?? ++seq, record, body, headers };
      rows.set(keyOf(row.record), row);
      if (progress.status === "pending") pending.add(row);
      return true;
    },
    get(key) {
      const row = rows.get(keyOf(key));
      return row ? present(row) : null;
    },
    body: (key) => rows.get(keyOf(key))?.body ?? null,
    list({ source, status, order, limit, after }) {
      if (after && !/^\d+$/.test(after)) throw new CursorError("This is no cursor of the inbox.");
      const direction = order === "newest" ? -1 : 1;
      const found = [...rows.values()]
        .filter(({ record }) => (!source || record.source === source) && (!status || record.status === status))
        .filter((row) => !after || (row.seq - Number(after)) * direction > 0)
        .sort((a, b) => (a.seq - b.seq) * direction);
      const cursor = found.length > limit ? String(found[limit - 1]?.seq) : null;
      return { records: found.slice(0, limit).map(present), cursor };
    },
    upcoming: (limit) =>
      [...pending]
        .sort((a, b) => dueAt(a) - dueAt(b))
        .slice(0, limit)
        .map((row) => ({ ...row.record, nextAt: dueAt(row), bytes: row.body?.length ?? 0 })),
    lease: (keys, now, leaseEnd) =>
      keys.flatMap((key) => {
        const row = rows.get(keyOf(key));
        if (!row || dueAt(row) > now) return [];
        Object.assign(row.record, { attempts: row.record.attempts + 1, nextAt: leaseEnd });
        return { ...row.record, body: row.body, headers: row.headers };
      }),
    save(changes) {
      for (const { source, id, status, reason, attempts, nextAt, dropBody, leaseEnd } of changes) {
        const row = rows.get(keyOf({ source, id }));
        if (!row || (leaseEnd !== undefined && leaseEnd !== row.record.nextAt)) continue;
        Object.assign(row.record, { status, reason, attempts, nextAt });
        if (dropBody) row.body = null;
        pending[status === "pending" ? "add" : "delete"](row);
      }
    },
    stats() {
      const unfinished = [...rows.values()].map((row) => row.record).filter(isUnfinished);
      const oldestPendingAt = unfinished.find(({ status }) => status === "pending")?.receivedAt ?? null;
      return { pending: pending.size, parked: unfinished.length - pending.size, oldestPendingAt };
    },
    prune(idsBefore, bodiesBefore, now) {
      for (const [key, row] of rows) {
        if (row.record.receivedAt >= bodiesBefore) break;
        if (isUnfinished(row.record)) continue;
        row.body = null;
        const days = keepDays.get(row.record.source);
        if (row.record.receivedAt < (days ? now - days * DAY_MS : idsBefore)) rows.delete(key);
      }
      return rows.size === 0 ? "empty" : "done";
    },
  };
}

import { and, between, type Column, sql } from "drizzle-orm";
import { invalidCursor, parseCursor } from "../../../platform/db/paging.ts";
import type { Log } from "../../../platform/log.ts";
import type { DateRange } from "../../../sdk/contract/books/reports.ts";
import type { Page } from "../../../sdk/contract/common.ts";
import { latest } from "../../core/calendar.ts";
import { boundsOf } from "../scope.ts";

// A file is read from D1 a page at a time, as it is downloaded.

export const PAGE_ROWS = 2000;
/** A page is a D1 call, of which an invocation may make 1,000, and its CPU time is bounded too. */
export const MAX_PAGES = 450;

export type ReadPage<Row> = (after?: string) => Promise<Page<Row>>;

/** The clauses that read a page in order of date. A cursor is the last row's date and sequence number. */
export function byDay(date: Column, seq: Column, range: DateRange, after?: string) {
  const { from, to } = boundsOf(range);
  const [day = from, last = "0"] = after?.split("_") ?? [];
  if (!/^\d{4}-\d\d-\d\d$/.test(day)) throw invalidCursor();
  return {
    cursor: sql<string>`${date} || '_' || ${seq}`,
    where: and(between(date, latest(day, from), to), sql`(${date} > ${day} or ${seq} > ${parseCursor(last)})`),
    order: sql`${date}, ${seq}`,
  };
}

export const pageFrom = <Row extends { cursor: string }>(rows: Row[]): Page<Row> => ({
  data: rows,
  next_cursor: rows[PAGE_ROWS - 1]?.cursor ?? null,
});

/** No row of a CSV file, and hledger refuses a journal that has it. */
const CUT_SHORT = "This file is incomplete: the download failed. Ask for it again.";
/** Breaking a connection drops what it has not sent yet. */
const LAST_WORDS_MS = 250;

/**
 * A failure halfway ends the text with a line that says so, for whoever keeps what came, and then breaks the connection.
 * The runtime logs what breaks it, so that is never the cause, which can hold a query's values.
 */
export function download(log: Log, filename: string, type: string, chunks: AsyncIterator<string>): Response {
  const text = new ReadableStream<string>({
    async pull(stream) {
      try {
        const { done, value } = await chunks.next();
        return done ? stream.close() : stream.enqueue(value);
      } catch (error) {
        log.error("download.failed", { filename, error });
        stream.enqueue(`${CUT_SHORT}\r\n`);
        await scheduler.wait(LAST_WORDS_MS);
        stream.error(new Error(CUT_SHORT));
      }
    },
  });
  return new Response(text.pipeThrough(new TextEncoderStream()), {
    headers: {
      "content-type": `${type}; charset=utf-8`,
      "content-disposition": `attachment; filename="${filename}"`,
      "x-content-type-options": "nosniff",
      "cache-control": "no-store",
    },
  });
}

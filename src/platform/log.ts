import { DrizzleQueryError } from "drizzle-orm";

/** Flat values only, so that no object drags a secret along. `error` takes whatever was thrown. */
export type LogFields = Record<string, unknown> & { name?: never; level?: never };
type Write = (name: string, fields?: LogFields) => void;

/** One JSON line for each thing that happens. The names are stable, and docs/logs.md lists them. */
export interface Log {
  debug: Write;
  info: Write;
  warn: Write;
  error: Write;
}

/** A failed query's own message holds every bound value, so only its cause is ever shown. */
export function describeError(error: unknown): string {
  if (error instanceof DrizzleQueryError) return describeError(error.cause);
  return error instanceof Error ? `${error.name}: ${error.message}`.slice(0, 500) : "Something not an Error was thrown";
}

export function createLog(context: LogFields = {}): Log {
  const writer =
    (level: keyof Log): Write =>
    (name, fields) => {
      const line: Record<string, unknown> = { name, level, ...context, ...fields };
      if (line.error !== undefined && typeof line.error !== "string") line.error = describeError(line.error);
      console[level](JSON.stringify(line));
    };
  return { debug: writer("debug"), info: writer("info"), warn: writer("warn"), error: writer("error") };
}

import { eq } from "drizzle-orm";
import * as z from "zod";
import { RESTORE_HOLD } from "../billing/store/floors.ts";
import { checkpoints } from "../platform/db/schema.ts";
import { Problem } from "../platform/http/problem.ts";
import type { Guard } from "../platform/http/route.ts";
import { timestamp } from "../platform/time.ts";
import { mapInLanes } from "../sdk/in-lanes.ts";
import { getCopy, listCopies, type NightlyDeps, requestCopy } from "./nightly.ts";
import { Nothing, stepsBehind } from "./routes.ts";

/** The steps that only billing has. */
export function booksRoutes<Deps>(prefix: string, guard: Guard<Deps, NightlyDeps & { actor?: string }>) {
  const step = stepsBehind(guard, prefix);
  return [
    step("nightly-copies", Nothing, async (call) => ({
      data: await mapInLanes(await listCopies(call), async (id) => {
        const { taken_at, rows } = await getCopy(call, id);
        return { id, taken_at: timestamp(taken_at), rows };
      }),
    })),
    step("nightly-copy", z.object({ id: z.string().max(100) }), async (call, { id }) => {
      call.log.info("backup.downloaded", { copy_id: id, actor: call.actor });
      return getCopy(call, id);
    }),
    step("nightly-request", Nothing, async (call) => {
      if (call.settings.BACKUP_DAYS === 0)
        throw new Problem(409, "nightly_off", "BACKUP_DAYS is 0, so no copy is made.");
      await requestCopy(call);
    }),
    step("resume", Nothing, async ({ db, log, actor }) => {
      const released = (await db.delete(checkpoints).where(eq(checkpoints.name, RESTORE_HOLD)).returning()).length > 0;
      if (released) log.warn("restore.resumed", { actor });
      return { released };
    }),
  ];
}

import { listGaps } from "../../billing/store/floors.ts";
import { timestamp } from "../../platform/time.ts";
import type { Gap } from "../../sdk/contract/backup.ts";
import { Notice, Time } from "../../ui/components.tsx";
import type { ConsoleCall } from "../deps.ts";

/** Tells whoever reads a live series why it jumps. */
export async function gapNotices({ db }: ConsoleCall, kind: Gap["kind"]) {
  const gaps = (await listGaps(db.$client)).filter((gap) => gap.kind === kind);
  return gaps.map(({ prefix, first, last, backup_at }) => (
    <Notice tone="info" title={`The live series skips ${prefix}${first}${last > first ? ` to ${prefix}${last}` : ""}`}>
      These books were restored from a backup of <Time at={timestamp(backup_at)} />. Whatever was issued between that
      and the restore is not in them, and its number is not used again.
    </Notice>
  ));
}

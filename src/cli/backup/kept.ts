import { BOOKS, type Kept, keptThrough, RESTORED, type Survey } from "../../sdk/contract/backup.ts";
import type { Entry } from "./file.ts";

/** Gathers what tells how a backup stands to the deployment that it would replace. */
export function origins() {
  const ids = new Set<unknown>();
  const databases = new Map<string, { taken_at: number; restored_at: number }>();

  function add(entry: Entry) {
    if (entry.kind === "database") databases.set(entry.database.name, { taken_at: entry.taken_at, restored_at: 0 });
    if (entry.kind !== "rows") return;
    const { store, table, rows } = entry;
    const database = databases.get(store);
    for (const row of ["apps", "users", "marks"].includes(table.name) ? rows : []) {
      const cell = (column: string) => row[table.columns.indexOf(column) + 1];
      if (table.name !== "marks") ids.add(cell("id"));
      else if (database && cell("name") === RESTORED) database.restored_at = Number(cell("updated_at"));
    }
  }

  function against(surveys: Survey[]): { standing: Standing; only?: string[] } {
    // Billing's, unless only the estate is restored. An estate's backup from before its first user could be anyone's.
    const identity = databases.has(BOOKS) || ids.size > 0 ? surveys[0]?.identity : undefined;
    if (identity && !identity.ids.some((id) => ids.has(id)))
      return { standing: identity.is_used ? "stranger" : "unused" };
    const kept = surveys
      .flatMap((survey) => survey.databases)
      .flatMap(({ name, last_restore }) => {
        const backup = databases.get(name);
        return backup && last_restore ? [{ name, standing: keptThrough(last_restore, backup) }] : [];
      });
    const standing = kept.find((each) => each.standing !== "all")?.standing ?? "all";
    const names = kept.filter((each) => each.standing === standing).map(({ name }) => name);
    return { standing, only: names.length < kept.length ? names : undefined };
  }
  return { add, against };
}

/** The last two share no app with the backup, or for an estate alone no user. An `unused` deployment has no customer. */
export type Standing = Kept | "stranger" | "unused";

export const WHAT_IS_KEPT: Record<Standing | "exact", string> = {
  all: "Erasures, revocations, and changes to endpoints and passwords are undone only with --exact.",
  marks:
    "This deployment was restored from an older backup than this one. So erasures, revoked keys and removed cards since then are kept, and endpoints, passwords, sessions and links are as this backup has them.",
  nothing:
    "This backup is another deployment's, from after this one's last restore. Nothing that was erased, revoked or changed here is kept.",
  stranger:
    "This backup shares no app or user with what it would replace, so it is another deployment's. What was erased, revoked or changed here would be forgotten for good.",
  unused: "This backup shares no app with this deployment, which has no customers. Nothing of it is kept.",
  exact: "With --exact, erased customers, revoked keys and links, and old passwords and endpoint secrets come back.",
};

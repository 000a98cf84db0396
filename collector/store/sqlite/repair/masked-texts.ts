// `mask` can remove a secret that only its own environment knew. The session files still hold that secret, and a
// repair reads them again. So an error from before the last `mask` may come back only with a text that the store had.
import { readFileSync } from "node:fs";
import { unlessMissing } from "../../../../core/common/errors.ts";
import { replaceFile } from "../../../../core/common/files.ts";
import { ERROR_COLUMNS, type Store } from "../../store.ts";

/** Beside the store and not in it, so that it outlasts any damage. */
const noteOf = (path: string): string => `${path}.masked`;

export function noteMasking(path: string): void {
  replaceFile(noteOf(path), `${new Date().toISOString()}\n`);
}

async function textsSince(store: Store, since: string): Promise<unknown[]> {
  const sql = `SELECT DISTINCT ${ERROR_COLUMNS.join(", ")} FROM failures WHERE started_at >= ${store.dialect.literal(since)}`;
  return (await store.query(sql)).rows.flatMap(Object.values);
}

/** Runs `refill`, and then masks whole any older text that it brought back. */
export async function keepingMasked(store: Store, refill: () => Promise<void>): Promise<void> {
  const maskedAt = unlessMissing(() => readFileSync(noteOf(store.name), "utf8").trim());
  if (!maskedAt) return refill();
  const salvaged = await textsSince(store, "");
  try {
    await refill();
  } finally {
    const allowed = new Set([...salvaged, ...(await textsSince(store, maskedAt))]);
    await store.maskErrors((text) => (allowed.has(text) ? text : "[masked]"));
  }
}

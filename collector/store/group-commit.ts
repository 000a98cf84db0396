import { KINDS, type Records } from "../../extension/recording/records.ts";

/**
 * Joins the batches that arrive during one write into the next. A commit has a fixed cost, an fsync or a new
 * ClickHouse part, and a thousand agents each sending a few spans must share it. Each caller still waits for its own.
 */
export function groupCommit(write: (records: Records) => Promise<unknown>): (records: Records) => Promise<void> {
  let running: Promise<unknown> = Promise.resolve();
  let next: { batches: Records[]; committed: Promise<void> } | undefined;

  return (records) => {
    if (!next) {
      const batches: Records[] = [];
      const committed = running.then(async () => {
        next = undefined;
        const joined = KINDS.map((kind) => [kind, batches.flatMap((batch): unknown[] => batch[kind])]);
        batches.length = 0;
        await write(Object.fromEntries(joined));
      });
      // Its callers get the failure; the next group only needs it to be over.
      running = committed.catch(() => {});
      next = { batches, committed };
    }
    next.batches.push(records);
    return next.committed;
  };
}

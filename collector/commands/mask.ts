import { readdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { Command } from "commander";
import { plural } from "../../core/common/text.ts";
import { pathsIn } from "../../core/config/paths.ts";
import { savedSecrets } from "../../core/errors/masking/credentials.ts";
import { redact } from "../../core/errors/redact.ts";
import { setAsideFolder } from "../../core/export/backlog.ts";
import { listSegments } from "../../core/journal/segments.ts";
import { noteMasking } from "../store/sqlite/repair/masked-texts.ts";
import { SqliteStore } from "../store/sqlite/sqlite-store.ts";
import type { Store } from "../store/store.ts";
import { asResult, notice, type OutputOptions, printAs } from "../terminal/output.ts";
import { wrap } from "../terminal/table.ts";
import { withOutputOptions } from "./options.ts";
import { emptyJournal, isOwnStore, type StoreOptions, withStore } from "./with-store.ts";

/** What `repair` keeps beside a store. */
function damagedCopies(store: Store): string[] {
  if (!(store instanceof SqliteStore)) return [];
  const folder = dirname(store.name);
  const copies = readdirSync(folder).filter((name) => name.startsWith(`${basename(store.name)}.damaged-`));
  return copies.map((name) => join(folder, name));
}

async function run(options: StoreOptions & OutputOptions): Promise<void> {
  const paths = pathsIn();
  const secrets = savedSecrets(paths.agent);
  await withStore(options, async (store) => {
    const isOwn = isOwnStore(store, options);
    if (isOwn) await emptyJournal(store, paths);
    const result = { masked: await store.maskErrors((text) => redact(text, secrets)) };
    if (result.masked > 0 && store instanceof SqliteStore) noteMasking(store.name);
    const text = `Masked ${plural(result.masked, "record")} in ${store.name}. A secret that was stored should still be replaced.`;
    await printAs(options, { json: result, csv: asResult(["masked"], [result]), text: () => wrap(text) });

    const waiting = isOwn ? listSegments(paths.journal).length : 0;
    if (waiting > 0) {
      notice(
        `Not masked: ${plural(waiting, "file")} in ${paths.journal}. Each goes once its pi has ended and "pi-retrace flush" has sent it; run this again then.`,
      );
    }
    if (isOwn && listSegments(setAsideFolder(paths.journal)).length > 0) {
      notice(`Not masked: the refused spans in ${setAsideFolder(paths.journal)}. Delete that folder to give them up.`);
    }
    for (const copy of damagedCopies(store)) notice(`Not masked: ${copy}. Delete it when you no longer need it.`);
  });
}

export function maskCommand(program: Command): void {
  const command = program
    .command("mask")
    .description("mask secrets in the errors and CI URLs that are stored already, by their shape and by pi's keys")
    .action(() => run(command.optsWithGlobals()));
  withOutputOptions(command);
}

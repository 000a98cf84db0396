import type { Command } from "commander";
import { plural } from "../../core/common/text.ts";
import { type Paths, pathsIn } from "../../core/config/paths.ts";
import { namedStore, openStore, sqlitePathOf } from "../store/open.ts";
import { inTurn } from "../store/sqlite/repair/locks.ts";
import { keepingMasked } from "../store/sqlite/repair/masked-texts.ts";
import { checkRepairable, dropReplacedTasks, type Repair, repair } from "../store/sqlite/repair.ts";
import { SqliteStore } from "../store/sqlite/sqlite-store.ts";
import type { Store } from "../store/store.ts";
import { asResult, notice, type OutputOptions, printAs } from "../terminal/output.ts";
import { wrap } from "../terminal/table.ts";
import { withOutputOptions } from "./options.ts";
import { type StoreOptions, syncOwnStore } from "./with-store.ts";

const NOUNS = { tasks: "task", attempts: "attempt", failures: "other failure" } as const;
const SHOWN = ["tasks", "attempts", "failures"] as const;

interface Outcome extends Repair {
  /** Whether most tasks or attempts are still missing, or nobody can tell how many. That is no success. */
  failed: boolean;
}

function describe({ read, lost, keptAs, failed }: Outcome, path: string, isOwn: boolean): string {
  const list = new Intl.ListFormat("en");
  const losses = SHOWN.flatMap((kind) => {
    const count = lost[kind];
    return count === 0 ? [] : count === null ? `an unknown number of ${NOUNS[kind]}s` : plural(count, NOUNS[kind]);
  });
  const refill = isOwn
    ? "Whatever the journal and pi's session files still hold of them is back."
    : 'To bring them back, run "pi-retrace export" on the machines that sent them.';
  return [
    ...(failed
      ? ["The store opens again, but much of its history may be missing. If you have a backup, import it."]
      : []),
    `Rebuilt ${path} from ${list.format(SHOWN.map((kind) => plural(read[kind], NOUNS[kind])))}.`,
    losses.length > 0 ? `Could not read ${list.format(losses)}. ${refill}` : "No record was lost.",
    `The damaged file is kept as ${keptAs}.`,
  ].join("\n");
}

async function isMostlyLost(store: Store, { read, lost }: Repair): Promise<boolean> {
  for (const kind of ["tasks", "attempts"] as const) {
    const [row] = (await store.query(`SELECT count(*) AS stored FROM ${kind}`)).rows;
    if (lost[kind] === null || 2 * Number(row?.stored) < read[kind] + lost[kind]) return true;
  }
  return false;
}

async function repairStore(named: string | undefined, paths: Paths): Promise<{ name: string; outcome?: Outcome }> {
  const path = sqlitePathOf(named, paths);
  const repaired = path ? await repair(path) : undefined;
  const store = await openStore(named, paths);
  try {
    if (!repaired) {
      await store.rederive();
      return { name: store.name };
    }
    // The message about a damaged store gives its path, even if it is the machine's own.
    if (path === paths.database && store instanceof SqliteStore)
      await keepingMasked(store, () => syncOwnStore(store, paths, true));
    await dropReplacedTasks(store.name);
    return { name: store.name, outcome: { ...repaired, failed: await isMostlyLost(store, repaired) } };
  } finally {
    await store.close();
  }
}

async function run({ db, ...output }: StoreOptions & OutputOptions): Promise<void> {
  const [paths, named] = [pathsIn(), namedStore(db)];
  const path = sqlitePathOf(named, paths);
  if (path) checkRepairable(path);
  const work = () => repairStore(named, paths);
  const { name, outcome } = await (path
    ? inTurn(path, () => notice("Waiting for another repair to end."), work)
    : work());

  const { keptAs = null, read = null, lost = null } = outcome ?? {};
  const result = { store: name, damaged: outcome !== undefined, kept_as: keptAs, read, lost };
  const text = outcome
    ? describe(outcome, name, path === paths.database)
    : `${path ? `Found no damage in ${name}` : `Read ${name}`}, and worked out its episodes again.`;
  const csv = asResult(["store", "damaged", "kept_as", "read", "lost"], [result]);
  await printAs(output, { json: result, csv, text: () => wrap(text) });
  if (outcome?.failed) process.exitCode = 1;
}

export function repairCommand(program: Command): void {
  const command = program
    .command("repair")
    .description("rebuild a damaged store from what can be read, and keep the damaged file")
    .action(() => run(command.optsWithGlobals()));
  withOutputOptions(command);
}

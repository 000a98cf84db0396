import type { Command } from "commander";
import { plural, printable } from "../../extension/common/text.ts";
import { pathsIn } from "../../extension/config/paths.ts";
import { readBacklogs } from "../../extension/export/backlog.ts";
import { type Destination, destinationFrom } from "../../extension/export/destination.ts";
import { listSegments } from "../../extension/spans/segments.ts";
import { notice, print } from "../terminal/output.ts";

async function send(journal: string, destination: Destination): Promise<void> {
  const [{ deliver }, { Sender }, { userConfig }] = await Promise.all([
    import("../../extension/export/deliver.ts"),
    import("../../extension/export/sender.ts"),
    import("./user-config.ts"),
  ]);
  const route = {
    journal,
    destination,
    sender: new Sender(destination),
    withErrorText: userConfig().settings.exportErrorText,
  };
  let [sent, rejected] = [0, 0];
  for await (const progress of deliver(route, listSegments(journal))) {
    sent += progress.sent;
    rejected += progress.rejected;
  }
  print(printable(`Sent ${plural(sent, "span")} to ${destination.name}.`));
  if (rejected > 0) notice(`It rejected ${plural(rejected, "span")} for good; they will not be sent again.`);
}

async function run(): Promise<void> {
  const { journal } = pathsIn();
  const destination = destinationFrom(process.env);
  if (destination) await send(journal, destination);
  const backlogs = readBacklogs(journal);
  if (!destination && backlogs.length === 0) print("Export is off, and nothing is waiting.");
  for (const { destinationId, destination: name, spans, lastError } of backlogs) {
    const why =
      destinationId === destination?.id
        ? (lastError ?? "they were recorded just now")
        : "they go only there; set the OTEL_* variables to that endpoint";
    notice(`${plural(spans, "span")} left for ${name}: ${why}`);
  }
  // A connection that never completed would keep the process alive for minutes.
  process.stdout.write("", () => process.exit(backlogs.length > 0 ? 1 : 0));
}

export function flushCommand(program: Command): void {
  program
    .command("flush")
    .description("send the spans that are waiting for export; exits 1 while any are left")
    .action(run);
}

import { type Command, Option } from "commander";
import { type FilterOptions, parseFilters } from "../reports/time.ts";
import { withFilterOptions, withSyncOption } from "./options.ts";
import { type StoreOptions, withStore } from "./with-store.ts";

type Options = FilterOptions & StoreOptions & { endpoint?: string; file?: string };

async function run(options: Options): Promise<void> {
  const filters = parseFilters(options);
  const { exportStore, fileOutlet, endpointOutlet } = await import("../export-store.ts");
  const { exportErrorText } = (await import("./user-config.ts")).userConfig().settings;
  const outlet = options.file
    ? fileOutlet(options.file, exportErrorText)
    : endpointOutlet(options.endpoint, exportErrorText);
  await withStore(options, (store) => exportStore(store, filters, outlet));
}

export function exportCommand(program: Command): void {
  const command = program
    .command("export")
    .description("send what the store holds, live or imported, over OTLP or to a file")
    .addOption(new Option("--endpoint <url>", "instead of OTEL_EXPORTER_OTLP_ENDPOINT").conflicts("file"))
    .option("--file <path>", "write OTLP JSON, one request a line; - for standard output")
    .action(() => run(command.optsWithGlobals()));
  withSyncOption(withFilterOptions(command));
}

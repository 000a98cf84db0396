// The export thread. pi's thread can end it at any moment, whatever its sockets are doing.
import type { MessagePort } from "node:worker_threads";
import { MetricsSender } from "../../core/export/metrics-sender.ts";
import type { FromWorker, ToWorker, WorkerSetup } from "./messages.ts";
import { SegmentSender } from "./segment-sender.ts";

/** `afterDelivery` is called whenever something has reached an endpoint, before pi's thread hears of it. */
export function serve(port: MessagePort, setup: WorkerSetup, afterDelivery: () => void): void {
  const reply = (message: FromWorker): void => {
    if (message.type === "flushed" ? message.sent > 0 : !message.error) afterDelivery();
    port.postMessage(message);
  };
  const spans = setup.spans && new SegmentSender(setup, setup.spans, reply);
  const metrics = setup.metrics && new MetricsSender(setup.metrics);

  // A rejection ends this thread, and pi's thread reports it.
  port.on("message", async (message: ToWorker) => {
    if (message.type === "flush") await spans?.flush(message);
    else if (message.type === "measure") metrics?.measure(message.entry);
    else reply({ type: "metrics-closed", error: await metrics?.close() });
  });
}

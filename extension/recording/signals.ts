// Signals belong to the process, so all of its sessions share one listener for each.
// pi answers SIGTERM and SIGHUP with the same abort as Esc, so only a listener can tell a job's timeout from the user.
// It does not answer SIGINT at all: Ctrl+C outside the TUI ends the process with no event.

/** The titles that pi's own command gives its process. Any other is a host that embeds pi. */
const PI_TITLES = ["pi", "pi-rpc"];

export const isPiCommand = (): boolean => PI_TITLES.includes(process.title);

export interface SignalWatch {
  /** The signal that has told the process to end since the watch began, if one has. */
  signal?: NodeJS.Signals;
  stop(): void;
}

const watches = new Map<SignalWatch, () => void>();

function onSignal(signal: NodeJS.Signals): void {
  const handledElsewhere = process.listenerCount(signal) > 0;
  // In pi's own process, whoever else listens for SIGINT only cleans up, and raises it again.
  const isFatal = !handledElsewhere || (signal === "SIGINT" && isPiCommand());
  for (const [watch, beforeDeath] of watches) {
    watch.signal ??= signal;
    if (isFatal) beforeDeath();
  }
  // A listener keeps a signal from ending the process, and ours must not.
  if (!handledElsewhere) process.kill(process.pid, signal);
}

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** `beforeDeath` runs if a signal is about to end the process before pi can end the task. It must not throw. */
export function watchForSignals(beforeDeath: () => void): SignalWatch {
  for (const signal of SIGNALS) {
    if (!process.listeners(signal).includes(onSignal)) process.prependOnceListener(signal, onSignal);
  }
  const watch: SignalWatch = {
    stop() {
      watches.delete(watch);
      if (watches.size === 0) for (const signal of SIGNALS) process.off(signal, onSignal);
    },
  };
  watches.set(watch, beforeDeath);
  return watch;
}

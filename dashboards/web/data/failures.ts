// The parts of a page load separately, and mostly fail together. They report here, so that each cause is shown once.
import { useLayoutEffect, useState } from "preact/hooks";

export interface FailedLoad {
  error: Error;
  /** The part still shows an earlier answer. */
  isStale: boolean;
  retry(): void;
}

const failures = new Set<FailedLoad>();
const changes = new EventTarget();

/** Returns the function that withdraws the report. */
export function reportFailure(failure: FailedLoad): () => void {
  failures.add(failure);
  changes.dispatchEvent(new Event("change"));
  return () => {
    failures.delete(failure);
    changes.dispatchEvent(new Event("change"));
  };
}

export function useFailures(): FailedLoad[] {
  const [current, setCurrent] = useState<FailedLoad[]>([]);
  useLayoutEffect(() => {
    const update = (): void => setCurrent([...failures]);
    changes.addEventListener("change", update);
    update();
    return () => changes.removeEventListener("change", update);
  }, []);
  return current;
}

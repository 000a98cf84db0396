import { Worker } from "node:worker_threads";
import { messageOf } from "../../core/common/errors.ts";
import type { Records } from "../../core/recording/records.ts";
import { packagePath } from "../package.ts";
import type { StoreMethods, StoreSetup } from "./store-worker.ts";

/** The store could not do it now. Over HTTP that is 503, the status on which senders try again. */
export class StoreUnavailable extends Error {}

/** Calls into store-worker.ts. The thread starts with the first call, and again if it has died. */
export class StoreThread {
  readonly #setup: StoreSetup;
  readonly #pending = new Map<number, PromiseWithResolvers<unknown>>();
  #worker?: Worker;
  #lastId = 0;

  constructor(setup: StoreSetup) {
    this.#setup = setup;
  }

  get load(): number {
    return this.#pending.size;
  }

  call<Method extends keyof StoreMethods>(
    method: Method,
    ...args: Parameters<StoreMethods[Method]>
  ): ReturnType<StoreMethods[Method]> {
    const answer = Promise.withResolvers<unknown>();
    this.#pending.set(++this.#lastId, answer);
    this.#worker ??= this.#start();
    this.#worker.postMessage({ id: this.#lastId, method, args });
    return answer.promise as ReturnType<StoreMethods[Method]>;
  }

  write(records: Records): Promise<number> {
    return this.call("write", records);
  }

  async close(): Promise<void> {
    // A store that never opened has nothing to close, and a busy thread is not waited for.
    if (this.#worker && this.load === 0) await this.call("close").catch(() => {});
    await this.#worker?.terminate();
  }

  #start(): Worker {
    const worker = new Worker(packagePath("dist/store-worker.js"), { workerData: this.#setup });
    let cause = "the store's thread stopped";
    return worker
      .on("message", ({ id, result, error }: { id: number; result?: unknown; error?: string }) => {
        const answer = this.#pending.get(id);
        this.#pending.delete(id);
        if (error === undefined) answer?.resolve(result);
        else answer?.reject(new StoreUnavailable(error));
      })
      .on("error", (error) => {
        cause = messageOf(error);
      })
      .on("exit", () => {
        this.#worker = undefined;
        for (const answer of this.#pending.values()) answer.reject(new StoreUnavailable(cause));
        this.#pending.clear();
      });
  }
}

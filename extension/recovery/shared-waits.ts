import { join } from "node:path";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { codeOf, messageOf } from "../../core/common/errors.ts";
import { pathsIn } from "../../core/config/paths.ts";
import type { SharedWait } from "../../core/policy/shared-wait.ts";
import type { RecoveryContext } from "./context.ts";
import { availableModel, isVirtual } from "./models.ts";
import { WaitBoard, type WaitKey } from "./wait-board.ts";

/** This session's way to the waits that all pi processes share. It knows each model's key, and never throws. */
export class SharedWaits {
  readonly #around: RecoveryContext;
  readonly #folder: string;
  readonly #keys = new Map<string, WaitKey>();

  constructor(around: RecoveryContext) {
    this.#around = around;
    this.#folder = join(pathsIn(around.host.agentFolder).data, "waits");
  }

  /** Makes `find` work for this model. Its credential is fetched only if a wait is posted, or is about to be. */
  async prepare(name: string, ctx: ExtensionContext, toPost = false): Promise<void> {
    const model = this.#keys.has(name) ? undefined : availableModel(name, ctx);
    if (!model || isVirtual(model) || !(toPost || this.#onBoard((board) => board.hasAnyFor(model.baseUrl)))) return;
    const auth = await ctx.modelRegistry.getApiKeyAndHeaders(model);
    // Some providers take their credential in a header, or from the machine.
    const credential = (auth.ok && (auth.apiKey ?? JSON.stringify(auth.headers))) || model.provider;
    this.#keys.set(name, { endpoint: model.baseUrl, credential, model: model.id });
  }

  find(name: string): SharedWait | undefined {
    return this.#withKey(name, (board, key) => board.find(key, this.#around.clock.now()));
  }

  /** Changes whenever a wait that this session looks at does. */
  version(): string {
    return [...this.#keys.keys()].map((name) => this.find(name)?.turnAtMs).join();
  }

  async post(name: string, wholeKey: boolean, wait: SharedWait, ctx: ExtensionContext): Promise<void> {
    await this.prepare(name, ctx, true);
    this.#withKey(name, (board, key) => board.post(wholeKey ? { ...key, model: undefined } : key, wait));
  }

  claim(name: string, afterMs: number): boolean {
    return this.#withKey(name, (board, key) => board.claim(key, afterMs, this.#around.clock.now())) ?? true;
  }

  withdraw(name: string): void {
    this.#withKey(name, (board, key) => board.withdraw(key));
  }

  /** Credentials can change between tasks, as with `/login`. */
  forgetKeys(): void {
    this.#keys.clear();
  }

  #withKey<T>(name: string, work: (board: WaitBoard, key: WaitKey) => T): T | undefined {
    const key = this.#keys.get(name);
    return key && this.#onBoard((board) => work(board, key));
  }

  /** A folder that cannot be used costs the sharing, and nothing else. */
  #onBoard<T>(work: (board: WaitBoard) => T): T | undefined {
    try {
      return work(new WaitBoard(this.#folder));
    } catch (error) {
      this.#around.warn(
        `Waits are not being shared: ${codeOf(error) ?? messageOf(error)} in ${this.#folder}. Check that folder, or delete it.`,
      );
      return undefined;
    }
  }
}

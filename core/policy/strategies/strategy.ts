import type { Scene } from "../scene.ts";
import type { Failure } from "../setback.ts";
import type { Setback, Try } from "../state.ts";

/** What a strategy goes by. */
export interface Options extends Scene {
  /** The failure that has just happened. There is none when a wait is planned again. */
  failure?: Failure;
  /** The models that may get this call and have not had it, the user's own first. */
  untried: readonly string[];
  /** How the others that may get it have failed, in the same order. */
  setbacks: readonly Setback[];
}

export interface Proposal extends Try {
  /** It is taken even if another model could be asked sooner. */
  first?: boolean;
}

/** One way to carry a call on. It proposes the tries that it would make next, and knows of no other strategy. */
export type Strategy = (options: Options) => Proposal[];

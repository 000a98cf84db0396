// What one process did and met, as the providers and the user saw it. The invariants are checked against this.

export class Log {
  tasks = [];
  requests = [];
  waits = [];
  /** What the user did that should show in the next request. */
  acts = [];
  restarts = [];
  /** The task under way, and its call that is still unanswered. */
  task;
  call;
  dead = false;

  constructor(world) {
    this.world = world;
    this.own = world.story.model;
  }

  /** How things stand, for an entry. `requestNo` is that of the next request. */
  #now() {
    const { world, task, call, own, requests } = this;
    return { atMs: world.nowMs, settings: world.settings, task, call, own, requestNo: requests.length };
  }

  beginTask() {
    this.task = { calls: [], requests: [], waits: [], recordedAttempts: [], resumed: this.dead };
    this.dead = false;
  }

  beginCall() {
    this.call = { requests: [] };
    this.task.calls.push(this.call);
  }

  /** With `unasked`, no extension had a say just before: the request is part of something that pi had begun. */
  request({ model, selected, summary, unasked, answer }) {
    const request = { model, selected, summary, unasked, answer, onFallback: selected !== this.own, ...this.#now() };
    for (const { requests } of this.call ? [this, this.task, this.call] : [this, this.task]) requests.push(request);
    return request;
  }

  answer(request) {
    request.endMs = this.world.nowMs;
    if (!request.summary && !failed(request)) this.call = undefined;
  }

  beginWait({ why, untilMs, retryAtMs }) {
    const wait = { why, untilMs, retryAtMs, ...this.#now() };
    this.waits.push(wait);
    this.task.waits.push(wait);
    return wait;
  }

  /** A prompt, or a choice of `model`. */
  act(model, duringWait) {
    this.own = model ?? this.own;
    this.acts.push({ model, duringWait, ...this.#now() });
  }

  step(step) {
    this.task.lastStep = step;
  }

  record = ({ kind, record }) => kind === "attempts" && this.task.recordedAttempts.push(record);

  /** `more` has the task's `record`, and what the machine took it to have spent. */
  endTask(outcome, more) {
    this.tasks.push(Object.assign(this.task, { outcome, end: this.#now() }, more));
    this.task = this.call = undefined;
  }

  kill() {
    if (this.task) this.endTask("killed");
    this.dead = true;
  }
}

export const failed = ({ answer }) => Boolean(answer.text || answer.empty);
export const attemptsOf = ({ requests }) => requests.filter(({ summary }) => !summary);
export const sum = (items, amountOf) => items.reduce((total, item) => total + amountOf(item), 0);

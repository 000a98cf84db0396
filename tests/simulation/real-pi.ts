// Plays the first process of a story on real pi, through its SDK, with our real extension and providers on loopback.
// Only the clock is fake: pi's own pauses are set to nothing, and the clock is moved on by as much as they would take.
import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { isContextOverflow, isRetryableAssistantError } from "@earendil-works/pi-ai";
import * as sdk from "@earendil-works/pi-coding-agent";
import { onTestFinished, vi } from "vitest";
import { DEADLINE_VARIABLE } from "../../core/config/deadline.ts";
import { pathsIn } from "../../core/config/paths.ts";
import { RECOMMENDED } from "../../core/config/settings.ts";
import { backoffMs } from "../../core/policy/pi-retry-settings.ts";
import { register } from "../../extension/index.ts";
import { fakeClock } from "../support/fake-clock.ts";
import { scratchFolder } from "../support/machine.ts";
import { write } from "../support/process.ts";
import { FIRST_TOKENS, route } from "./pi.ts";
import { answerTo } from "./providers.ts";
import { OWN, ROUTER, SECOND, SECOND_MODEL, SIBLING, THIRD_MODEL } from "./stories.ts";

const frame = (delta, finish, usage) =>
  `data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason: finish }], usage })}\n\n`;
const TOOL_CALL = {
  tool_calls: [{ index: 0, id: "call", type: "function", function: { name: "step", arguments: "{}" } }],
};

async function respond(response, answer, { callsTool, usage }) {
  if (answer.offline) return response.destroy();
  if (answer.status) {
    const body = answer.error ? JSON.stringify({ error: answer.error }) : "";
    return response.writeHead(answer.status, { "content-type": "application/json", ...answer.headers }).end(body);
  }
  response.writeHead(200, { "content-type": "text/event-stream" });
  if (answer.cut) {
    response.write(frame({ content: "Half" }, null, usage));
    return response.socket.end();
  }
  const calls = callsTool && !answer.empty;
  response.write(frame(calls ? TOOL_CALL : { content: answer.empty ? "" : "Done." }, null));
  response.end(`${frame({}, calls ? "tool_calls" : "stop", usage)}data: [DONE]\n\n`);
}

function writeFolder(folder, url, story) {
  const providers = Object.entries(story.providers).map(([id, { contextWindow, usdPerMillion }]) => {
    const cost = { input: usdPerMillion, output: 0, cacheRead: 0, cacheWrite: 0 };
    const models = [OWN, SIBLING, SECOND_MODEL, THIRD_MODEL]
      .filter((name) => name[0] === id)
      .map((name) => ({ id: name.slice(2), contextWindow, cost }));
    return [id, { baseUrl: `${url}/${id}`, api: "openai-completions", apiKey: "none", models }];
  });
  write(join(folder, "models.json"), { providers: Object.fromEntries(providers) });
  write(join(folder, "settings.json"), {
    retry: { maxRetries: story.maxRetries, baseDelayMs: 0 },
    compaction: { keepRecentTokens: 1 },
  });
}

class RealRun {
  requests = [];
  #clock = fakeClock();
  #startMs = this.#clock.now();
  #tokens = FIRST_TOKENS;
  /** pi's own pause, which has not been put on the clock yet. */
  #backoffMs = 0;
  #escaped = false;
  #session;
  #task;

  constructor(story, setup) {
    Object.assign(this, { story, setup, folder: scratchFolder() });
    this.actions = story.actions.toSorted((a, b) => a.atMs - b.atMs);
  }

  get #nowMs() {
    return this.#clock.now() - this.#startMs;
  }

  async play() {
    const server = createServer((request, response) => this.#serve(request, response));
    await once(server.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => server.close().closeAllConnections());
    writeFolder(this.folder, `http://127.0.0.1:${server.address().port}`, this.story);
    this.#saveSettings(this.story.fallbackModels);
    await this.#openSession();

    for (const { pauseMs, calls, tokensPerCall } of this.story.processes[0]) {
      [this.#task, this.#escaped, this.#backoffMs] = [undefined, false, 0];
      await this.#pass(pauseMs);
      this.#task = { callsLeft: calls, tokensPerCall };
      await this.#session.prompt("Do the task.");
    }
    await this.#session.extensionRunner.emit({ type: "session_shutdown", reason: "new" });
    this.#session.dispose();
    return this.requests;
  }

  #saveSettings(fallbackModels) {
    const { recoveryBudgetUsd } = this.story;
    if (this.setup === "auto")
      write(pathsIn(this.folder).settings, { ...RECOMMENDED, fallbackModels, recoveryBudgetUsd });
  }

  async #openSession() {
    const { folder, story, setup } = this;
    const deadline =
      setup === "auto" && story.deadlineMs ? new Date(this.#startMs + story.deadlineMs).toISOString() : "";
    vi.stubEnv(DEADLINE_VARIABLE, deadline);
    const extensionFactories = [(pi) => this.#stage(pi), ...(setup === "pi alone" ? [] : [(pi) => this.#ours(pi)])];
    const resourceLoader = new sdk.DefaultResourceLoader({ cwd: folder, agentDir: folder, extensionFactories });
    await resourceLoader.reload();
    const options = { cwd: folder, agentDir: folder, resourceLoader, tools: ["step"] };
    ({ session: this.#session } = await sdk.createAgentSession({
      ...options,
      sessionManager: sdk.SessionManager.inMemory(),
    }));
    await this.#session.bindExtensions({});
    await this.#choose(story.model);
    this.#session.subscribe(({ type, attempt }) => {
      if (type === "auto_retry_start" || type === "summarization_retry_scheduled")
        this.#backoffMs = backoffMs(attempt, {});
    });
  }

  /** The story's tool and router, and the clock's share in pi's retries. */
  #stage(pi) {
    const parameters = { type: "object", properties: {} };
    const execute = async () => ({ content: [{ type: "text", text: "ok" }], details: {} });
    pi.registerTool({ name: "step", label: "step", description: "One step", parameters, execute });
    pi.registerVirtualModel({
      ...{ provider: ROUTER[0], id: ROUTER.slice(2), name: "Router" },
      route({ failed }, { modelRegistry }) {
        const name = route(failed && `${failed.model.provider}/${failed.model.id}`);
        return { model: modelRegistry.find(name[0], name.slice(2)), thinkingLevel: "off" };
      },
    });
    pi.on("agent_start", () => this.#passBackoff());
    // pi takes a reply that dates from the millisecond of a compaction to be older than that.
    pi.on("before_provider_headers", () => sleep(2));
    pi.on("session_compact", () => sleep(2));
  }

  #ours(pi) {
    const getSettings = () => ({ ...pi.getSettings(), retry: { maxRetries: this.story.maxRetries } });
    const after = (ms, work) => {
      // Only a wait sets so short a timer, and nothing else moves the clock then.
      if (ms < SECOND) setImmediate(() => this.#pass(ms));
      return this.#clock.after(ms, work);
    };
    const host = { ...sdk, predicates: { isContextOverflow, isRetryableAssistantError }, version: sdk.VERSION };
    register(
      { ...pi, getSettings },
      { ...host, agentFolder: this.folder, distFolder: this.folder },
      { ...this.#clock, after },
    );
  }

  #choose(name) {
    return this.#session.setModel(this.#session.modelRuntime.getModel(name[0], name.slice(2)));
  }

  async #passBackoff() {
    const ms = this.#backoffMs;
    this.#backoffMs = 0;
    await this.#pass(ms);
  }

  /** Lets time pass, with whatever the user does in it. Esc ends that. */
  async #pass(ms) {
    const endMs = this.#nowMs + ms;
    while (this.actions[0]?.atMs < endMs) {
      const action = this.actions.shift();
      await this.#clock.advance(action.atMs - this.#nowMs);
      if (action.type === "list") this.#saveSettings(action.fallbackModels);
      if (action.type === "model") await this.#choose(action.model);
      if (action.type === "esc" && this.#task) {
        this.#escaped = true;
        return void this.#session.abort();
      }
      // A wait has been ended, or has set its next timer.
      if (action.type === "model" && ms < SECOND && ms !== this.answerTakesMs) return;
    }
    await this.#clock.advance(endMs - this.#nowMs);
  }

  async #serve(request, response) {
    const body = await json(request);
    await this.#passBackoff();
    if (this.#escaped) return response.destroy();
    const [model, summary] = [`${request.url[1]}/${body.model}`, !body.tools];
    const answer = answerTo(this.story, model, this.#nowMs, { tokens: this.#tokens, summary });
    const good = !answer.text && !answer.empty;
    // pi writes the summary of a split turn in two requests, where the model of it has one.
    const secondHalf = summary && this.requests.at(-1)?.summary && !this.requests.at(-1).answer.text;
    if (!secondHalf) this.requests.push({ model, summary, atMs: this.#nowMs, answer });
    const growth = good && !summary ? this.#task.tokensPerCall : 0;
    const usage = { prompt_tokens: secondHalf ? 0 : this.#tokens, completion_tokens: growth };

    this.answerTakesMs = answer.durationMs;
    await this.#pass(answer.durationMs);
    this.answerTakesMs = undefined;
    if (this.#escaped) return response.destroy();
    if (good) this.#tokens = summary ? FIRST_TOKENS : this.#tokens + growth;
    await respond(response, answer, { callsTool: growth > 0 && --this.#task.callsLeft > 0, usage });
  }
}

/** Returns the requests that the providers got. */
export const playOnRealPi = (story, setup) => new RealRun(story, setup).play();

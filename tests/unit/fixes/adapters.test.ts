// Fixes against strict providers, through pi's real adapters.
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { fixHistory } from "../../../core/fixes/apply.ts";
import { faultsOn, image, STRICT_DIALECTS, text, writer } from "../../support/adapters/broken-histories.ts";
import { fixingClient } from "../../support/adapters/fixing-client.ts";
import { partsSent, strictJudge } from "../../support/adapters/strict-provider.ts";

const HEALTHY = [
  (w, says) => [w.reply(text("Done.")), w.user(says)],
  (w, says) => [w.reply(text("Show me.")), w.user(says, image())],
  (w, says) => w.toolUse({ arguments: { path: "a😀.txt" } }, says),
  (w, says) => w.reasoned(true, says),
  (w, says) => {
    const calls = [w.call(), w.call({ name: "bash" })];
    return [w.reply(text("Both."), ...calls), ...calls.map((call) => w.result(call, says))];
  },
];

/** The blocks that each kind may change. Those of every other type must come through as they were. */
const MAY_CHANGE = {
  image: ["image"],
  "payload-size": ["image"],
  thinking: ["thinking", "toolCall"],
  "tool-pairing": ["toolCall"],
  "tool-arguments": ["toolCall"],
};

function conversation(api, pieces) {
  const w = writer(api);
  const said = pieces.map((_, index) => `Words number ${index} é😀.`);
  const messages = [w.user(text("Begin.")), ...pieces.flatMap((piece, index) => piece(w, text(said[index])))];
  return { messages, said: ["Begin.", ...said] };
}

const blocksOtherThan = (types, messages) =>
  messages
    .flatMap(({ content }) => content)
    .filter(({ type, text: words }) => !types.includes(type) && words?.trim() !== "");
const withoutNotes = (blocks) => blocks.filter((block) => !block.text?.startsWith("[pi-retrace: "));

describe.each(STRICT_DIALECTS)("$name", (dialect) => {
  const { api } = dialect;
  const faults = faultsOn(api);
  const anyHistory = fc.record({
    before: fc.array(fc.constantFrom(...HEALTHY), { maxLength: 4 }),
    found: fc.shuffledSubarray(
      // Shrinking an image starts a thread, which is too slow for a property.
      faults.filter(({ last, name }) => !last && name !== "an image that is too large"),
      { minLength: 1, maxLength: 3 },
    ),
    after: fc.array(fc.constantFrom(...HEALTHY), { maxLength: 3 }),
  });
  const check = (predicate, numRuns) => fc.assert(fc.asyncProperty(anyHistory, predicate), { seed: 22, numRuns });

  function open({ provider, session }, { before, found, after }) {
    const { messages, said } = conversation(api, [...before, ...found.map((fault) => fault.messages), ...after]);
    provider.requests.length = 0;
    provider.judge = strictJudge(api, Object.assign({}, ...found.map(({ rules }) => rules?.(api))));
    return { messages, said, ...session(messages) };
  }

  test("a healthy history is accepted as it is, and no hook is held", async () => {
    const { call, hooks } = open(await fixingClient(dialect), { before: HEALTHY, found: [], after: [] });
    expect(await call()).toEqual({ offers: [], kept: [] });
    expect(hooks.size).toBe(0);
  });

  test.each(faults)("$name takes one fix of the kind $kind", async (fault) => {
    const { call } = open(await fixingClient(dialect), { before: [], found: [fault], after: [] });
    const { offers, error } = await call();
    expect([error, offers.map(({ kind }) => kind)]).toEqual([undefined, [fault.kind]]);
  });

  test("fixes end in an accepted request, change only parts of their kind, and lose no words", async () => {
    const client = await fixingClient(dialect);
    await check(async (history) => {
      const { messages, said, call } = open(client, history);
      const stored = structuredClone(messages);
      const { kept, error } = await call();
      expect(error).toBeUndefined();
      expect(messages).toEqual(stored);

      const { requests } = client.provider;
      for (const words of said) expect(requests.at(-1).body).toContain(words);
      expect(new Set(requests.map(({ body }) => body)).size, "each resend differs").toBe(requests.length);
      expect(history.found.map(({ kind }) => kind)).toEqual(expect.arrayContaining(kept.map(({ kind }) => kind)));
      kept.reduce((before, fix) => {
        const [after, types] = [fixHistory(before, [fix]), MAY_CHANGE[fix.kind] ?? []];
        expect(withoutNotes(blocksOtherThan(types, after))).toEqual(withoutNotes(blocksOtherThan(types, before)));
        return after;
      }, messages);
    }, 40);
  });

  test("a kept fix is the same after a restart, and its undo gives back the very same request", async () => {
    const client = await fixingClient(dialect);
    await check(async (history) => {
      const { call, send, fixer, ctx } = open(client, history);
      const { requests } = client.provider;
      await call();
      const [refused, fixed] = [requests[0].body, requests.at(-1).body];
      fixer.close();
      fixer.load(ctx);
      await send();
      expect(requests.at(-1).body).toBe(fixed);
      fixer.undoKept();
      fixer.load(ctx);
      await send();
      expect(requests.at(-1).body).toBe(refused);
    }, 12);
  });

  test("fixes that did not help run out, and leave no trace", async () => {
    const client = await fixingClient(dialect);
    await check(async (history) => {
      const { call, send, branch, hooks } = open(client, history);
      const { provider } = client;
      const { judge, requests } = provider;
      provider.judge = (body) => judge(requests[0]?.body ?? body);
      const { offers } = await call();
      expect(offers.length).toBeLessThanOrEqual(4);
      await send();
      expect([requests.at(-1).body, branch, hooks.size]).toEqual([requests[0].body, [], 0]);
    }, 12);
  });

  test("of too many images, the oldest go", async () => {
    const client = await fixingClient(dialect);
    const found = faults.filter(({ name }) => name === "too many images");
    await open(client, { before: [], found, after: [] }).call();
    const [refused, fixed] = client.provider.requests.map((request) =>
      partsSent(api, request, "image").map(({ data }) => data),
    );
    expect(fixed).toEqual(refused.slice(-5));
  });
});

// The changes of settings that are tried in the replay, and what each would have gained at which value.
import { isDeepStrictEqual } from "node:util";
import { byFrequency, sum } from "../../../core/common/lists.ts";
import { HOUR_MS, MINUTE_MS } from "../../../core/common/time.ts";
import { RECOMMENDED } from "../../../core/config/settings.ts";
import { providerOf } from "../../../core/policy/cool-down.ts";
import { maxRetries } from "../../../core/policy/pi-retry-settings.ts";
import type { PolicySettings } from "../../../core/policy/step.ts";
import { type LostEpisode, tasksLost, wasSeenBack } from "./evidence.ts";
import { type Replay, surestReplay, worstReplay } from "./replay.ts";
import { type Sender, settingsOf } from "./senders.ts";

/** The smallest value with this share of the most that the setting can save is advised. */
const NEARLY_ALL = 0.9;
const MOST_FALLBACKS_TRIED = 4;

export type SettingValue = string | number | boolean;

export interface Candidate<Value extends SettingValue = SettingValue> {
  /** The `id` of the summary's advice. */
  id: string;
  setting: string;
  /** Whose settings file it is in. */
  owner: "retrace" | "pi";
  /** The least costly first. */
  values: Value[];
  /** What `auto` would set, or the like. It is advised where the record proves no value to be enough. */
  usual?: Value;
  /** By default, it is tried on every episode. */
  bearsOn?(episode: LostEpisode): boolean;
  /** Never lowers what is set already. */
  apply(settings: PolicySettings, value: Value): PolicySettings;
}

const minutes = (counts: number[]): number[] => counts.map((count) => count * MINUTE_MS);
const hours = (counts: number[]): number[] => counts.map((count) => count * HOUR_MS);

const recoverFor: Candidate<number> = {
  id: "recover",
  setting: "recoverForMs",
  owner: "retrace",
  values: [...minutes([0.5, 1, 2, 3, 5, 10, 15, 20, 30, 45, 60, 90]), ...hours([2, 3, 4, 6, 8, 12, 24])],
  usual: RECOMMENDED.recoverForMs,
  apply: (settings, value) => ({ ...settings, recoverForMs: Math.max(value, settings.recoverForMs) }),
};

const waitForReset: Candidate<number> = {
  id: "wait-for-reset",
  setting: "waitForResetMs",
  owner: "retrace",
  values: hours([0.25, 0.5, 1, 2, 3, 4, 5, 6, 8, 12, 24]),
  usual: RECOMMENDED.waitForResetMs,
  apply: (settings, value) => ({ ...settings, waitForResetMs: Math.max(value, settings.waitForResetMs) }),
};

const moreRetries: Candidate<number> = {
  id: "raise-max-retries",
  setting: "retry.maxRetries",
  owner: "pi",
  values: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 15, 20],
  apply: (settings, value) => ({
    ...settings,
    retry: { ...settings.retry, maxRetries: Math.max(value, maxRetries(settings.retry)) },
  }),
};

/** A setting with one value worth advising. */
function turnOn(
  names: Pick<Candidate, "id" | "setting" | "owner">,
  value: SettingValue,
  apply: (settings: PolicySettings) => PolicySettings,
): Candidate {
  return { ...names, values: [value], usual: value, apply };
}

const enableRetries = turnOn({ id: "enable-retries", setting: "retry.enabled", owner: "pi" }, true, (settings) => ({
  ...settings,
  retry: { ...settings.retry, enabled: true },
}));

const enforce = turnOn({ id: "enforce", setting: "mode", owner: "retrace" }, "enforce", (settings) => ({
  ...settings,
  mode: "enforce",
}));

const fixRequests: Candidate = {
  ...turnOn({ id: "fix-requests", setting: "fixRequests", owner: "retrace" }, true, (settings) => ({
    ...settings,
    fixRequests: true,
  })),
  bearsOn: ({ calls }) => calls.some(({ errors }) => errors.some(({ error }) => error.fix)),
};

const auto = turnOn({ id: "auto", setting: "auto", owner: "retrace" }, "on", (settings) => ({
  ...waitForReset.apply(recoverFor.apply(settings, RECOMMENDED.recoverForMs), RECOMMENDED.waitForResetMs),
  fixRequests: RECOMMENDED.fixRequests,
  recoveryBudgetUsd: settings.recoveryBudgetUsd ?? RECOMMENDED.recoveryBudgetUsd,
}));

/** The model that a value of `fallbackModels` adds. */
export const addedModel = (list: SettingValue): string => String(list).split(",").at(-1) as string;

/** A model with a part of its name missing, or with a comma in it, cannot be named in `fallbackModels`. */
const canBeSet = (model: string): boolean => !/^\?\/|\/\?$|,/.test(model);

/** Tries the models that users have switched to, then the most used ones of the providers that did not fail most. */
function fallback(cases: Case[], mostUsed: string[]): Candidate<string> {
  const switchedTo = cases.flatMap(({ episode }) =>
    [...episode.outlooks].flatMap(([model, { errors }]) => (errors.length === 0 ? model : [])),
  );
  const [worst] = byFrequency(cases.flatMap(({ episode }) => episode.calls.map(({ model }) => providerOf(model))));
  const [usualList = ""] = byFrequency(cases.map(({ settings }) => settings.fallbackModels.join()));
  const listed = usualList.split(",").filter(Boolean);
  const values = [...new Set([...byFrequency(switchedTo), ...mostUsed.filter((model) => providerOf(model) !== worst)])]
    .filter((model) => canBeSet(model) && !listed.includes(model))
    .slice(0, MOST_FALLBACKS_TRIED)
    .map((model) => [...listed, model].join());
  return {
    id: "fallback",
    setting: "fallbackModels",
    owner: "retrace",
    values,
    usual: values[0],
    apply: (settings, value) => ({
      ...settings,
      fallbackModels: [...new Set([...settings.fallbackModels, addedModel(value)])],
    }),
  };
}

/** A lost episode, played under the settings that a change starts from. */
export interface Case {
  episode: LostEpisode;
  sender: Sender;
  settings: PolicySettings;
  played: Replay;
}

/**
 * What really happened under some settings beats any replay of them. Undefined if the replay saves a task that those very
 * settings lost: something that is not recorded stood in the way, such as a fallback's missing credential.
 */
export function caseOf(episode: LostEpisode, sender: Sender): Case | undefined {
  const settings = settingsOf(sender, episode.inferred);
  const played = worstReplay(episode, settings);
  const isAsItRan = sender.had !== undefined && isDeepStrictEqual(settings, settingsOf({ ...sender, chosen: {} }));
  if (!isAsItRan) return { episode, sender, settings, played };
  return played.spared > 0 ? undefined : { episode, sender, settings, played: { ...played, possiblySpared: 0 } };
}

/** A case, played again under one change. */
export interface Changed extends Case {
  after: Replay;
}

export interface Gain {
  candidate: Candidate;
  value: SettingValue;
  /** One task each. The tasks that only resumed it would never have begun. */
  saved: Changed[];
  possiblySaved: Changed[];
  /** Those, and the cases in which it would only have cost more. */
  changed: Changed[];
}

/** A change that leaves the replay as it was can save nothing. */
const mightGain = (played: Replay, after: Replay): boolean =>
  after.possiblySpared > played.possiblySpared &&
  (after.requests !== played.requests || after.waitMs !== played.waitMs);

function gainAt(candidate: Candidate, value: SettingValue, cases: Case[]): Gain {
  const all = cases.map((one) => ({ ...one, after: worstReplay(one.episode, candidate.apply(one.settings, value)) }));
  const isSaved = ({ played, after }: Changed): boolean => after.spared > played.spared;
  return {
    candidate,
    value,
    saved: all.filter(isSaved),
    possiblySaved: all.filter((one) => !isSaved(one) && mightGain(one.played, one.after)),
    changed: all.filter((one) => isSaved(one) || one.after.requests > one.played.requests),
  };
}

/** `figure` for each value. A larger number never saves less, so between two that save as much none needs a replay. */
function atEach(values: SettingValue[], figure: (value: SettingValue) => number): number[] {
  if (typeof values[0] !== "number") return values.map(figure);
  const known: number[] = [];
  const at = (index: number): number => {
    known[index] ??= figure(values[index] as SettingValue);
    return known[index];
  };
  const between = (low: number, high: number): number[] => {
    if (high - low < 2 || at(low) === at(high)) return Array(high - low).fill(at(low));
    const middle = Math.floor((low + high) / 2);
    return [...between(low, middle), ...between(middle, high)];
  };
  return [...between(0, values.length - 1), at(values.length - 1)];
}

/** `tasks` has a list for each case, with what each value gains there. A list that ends early gains no more. */
function smallestEnough(values: SettingValue[], tasks: number[][]): SettingValue | undefined {
  const totals = values.map((_, index) => sum(tasks, (ofCase) => ofCase[index] ?? ofCase.at(-1) ?? 0));
  const most = Math.max(0, ...totals);
  return most > 0 ? values[totals.findIndex((total) => total >= NEARLY_ALL * most)] : undefined;
}

/**
 * A time longer than the usual one is costly, so it needs an episode that the usual one would certainly have lost: a user
 * who came back the next day shows no long outage. Even then, whoever can gain from a shorter time is advised that first.
 */
function advisedValue({ values, usual, apply }: Candidate, cases: Case[]): SettingValue | undefined {
  const mightSave = ({ episode, settings, played }: Case, value: SettingValue): boolean =>
    mightGain(played, worstReplay(episode, apply(settings, value)));
  const upToUsual = values.filter((value) => typeof usual !== "number" || Number(value) <= usual);
  const savable = cases.filter(({ episode }) => wasSeenBack(episode));
  const proven = (mayGoLonger: (one: Case) => boolean): SettingValue | undefined =>
    smallestEnough(
      values,
      savable.map((one) =>
        atEach(mayGoLonger(one) && !mightSave(one, usual as SettingValue) ? values : upToUsual, (value) =>
          Math.max(0, surestReplay(one.episode, apply(one.settings, value)).spared - one.played.spared),
        ),
      ),
    );
  if (usual === undefined) return proven(() => false);

  const fromUsual = values.slice(values.indexOf(usual));
  const possibly = (one: Case): number[] =>
    mightSave(one, usual) ? [1] : atEach(fromUsual, (value) => Number(mightSave(one, value)));
  return (
    proven(({ settings }) => isDeepStrictEqual(apply(settings, usual), settings)) ??
    proven(() => true) ??
    smallestEnough(fromUsual, cases.map(possibly))
  );
}

/** The saved tasks whose users had gone on with another model before the answer would have come. */
export const overtaken = ({ saved }: Gain): number =>
  saved.filter(({ episode, after: { answer } }) => answer && !answer.onFallback && answer.atMs > episode.switchedAtMs)
    .length;

/** A wait that the user would not have sat out is worth less than one that they would have. */
function bestFirst(a: Gain, b: Gain): number {
  const more = (count: (gain: Gain) => number): number => count(b) - count(a);
  if (a.saved.length + b.saved.length === 0) return more((gain) => gain.possiblySaved.length);
  return more((gain) => gain.saved.length - overtaken(gain)) || more((gain) => gain.saved.length);
}

/** `auto` is several changes at once, so it is advised only where it does more than each of them can alone. */
function withAuto(gains: Gain[], cases: Case[]): Gain[] {
  const tasks = ({ saved, possiblySaved }: Gain): number => saved.length + possiblySaved.length;
  const parts = gains.filter(({ candidate }) => candidate.setting in RECOMMENDED);
  if (parts.length < 2) return gains;
  const ofAuto = gainAt(auto, "on", cases);
  const doesMore = parts.every((part) => tasks(ofAuto) > tasks(part) && ofAuto.saved.length >= part.saved.length);
  return doesMore ? [ofAuto, ...gains] : gains;
}

/** One gain for each change that has any, the best first. `mostUsed` are the models that have answered lately. */
export function gainsOf(all: Case[], mostUsed: string[]): Gain[] {
  // Where today's settings go further than the record does, nothing shows that they are too little.
  const cases = all.filter(({ episode, played }) => played.possiblySpared < tasksLost(episode));
  // Of two that save as much, the earlier is advised. A fallback is last, since it sends code to another provider.
  const candidates: Candidate[] = [
    recoverFor,
    waitForReset,
    enableRetries,
    enforce,
    moreRetries,
    fixRequests,
    fallback(cases, mostUsed),
  ];
  const gains = candidates
    .flatMap((candidate) => {
      const tried = cases.filter(({ episode }) => candidate.bearsOn?.(episode) ?? true);
      const value = advisedValue(candidate, tried);
      return value === undefined ? [] : gainAt(candidate, value, tried);
    })
    .filter(({ saved, possiblySaved }) => saved.length + possiblySaved.length > 0);
  return withAuto(gains, cases).sort(bestFirst);
}

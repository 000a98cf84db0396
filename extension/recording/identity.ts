import { hash, randomBytes } from "node:crypto";
import type { Reply } from "./messages.ts";

// Ids start with the time, so that a store's indexes grow at one end instead of everywhere.
const timePrefix = (ms: number): string => Math.floor(ms).toString(16).padStart(12, "0");

export const digest = (text: string, length: number): string => hash("sha256", text).slice(0, length);
export const randomHex = (length: number): string => randomBytes(length / 2).toString("hex");

export function randomId(atMs: number): string {
  return timePrefix(atMs) + randomHex(12);
}

export function derivedId(atMs: number, from: string): string {
  return timePrefix(atMs) + digest(from, 12);
}

/**
 * Recognises one attempt in a live record and in any session file that holds it. pi's own ids repeat in a
 * fork and change when a file is migrated. Stored data depends on this exact recipe.
 */
export function attemptKey({ timestamp, provider, model, content }: Reply, userMessageAtMs: number | null): string {
  return timePrefix(timestamp) + digest(JSON.stringify([timestamp, provider, model, content, userMessageAtMs]), 20);
}

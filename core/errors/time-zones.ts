import { MINUTE_MS } from "../common/time.ts";
import type { Zone } from "../common/zone.ts";

export type { Zone };

function fixedZone(hours: number, minutes = 0): Zone {
  return () => (hours * 60 + minutes) * MINUTE_MS;
}

export const UTC = fixedZone(0);
export const CHINA = fixedZone(8);
export const LOCAL: Zone = (atMs) => -new Date(atMs).getTimezoneOffset() * MINUTE_MS;

/** CST, IST and BST are left out, because each names several zones. */
const ZONES_BY_NAME: Record<string, number | string> = {
  z: 0,
  utc: 0,
  gmt: 0,
  pst: -8,
  pdt: -7,
  mst: -7,
  mdt: -6,
  cdt: -5,
  est: -5,
  edt: -4,
  cet: 1,
  cest: 2,
  sgt: 8,
  hkt: 8,
  jst: 9,
  kst: 9,
  pt: "America/Los_Angeles",
  pacific: "America/Los_Angeles",
  et: "America/New_York",
  eastern: "America/New_York",
  beijing: 8,
  北京时间: 8,
  东八区: 8,
};

/** Matches "+08:00", "UTC+8", "Asia/Seoul" and the names above. */
export const ZONE = [
  String.raw`(?:utc|gmt) ?[+-]\d\d?(?::?\d\d)?`,
  String.raw`[+-]\d\d(?::?\d\d)?(?!\d)`,
  String.raw`[a-z]{3,12}(?:/[a-z_-]{2,20}){1,2}(?:[+-]\d\d?)?`,
  `(?:${Object.keys(ZONES_BY_NAME).join("|")})(?![a-z])`,
].join("|");

function offsetZone(text: string): Zone | undefined {
  const [, sign, hours, minutes = 0] = /^(?:utc|gmt)? ?([+-])(\d\d??):?(\d\d)?$/i.exec(text) ?? [];
  return sign ? fixedZone(Number(sign + hours), Number(sign + minutes)) : undefined;
}

/** Undefined if there is no zone of that name. */
export function ianaZone(timeZone: string): Zone | undefined {
  try {
    const format = new Intl.DateTimeFormat("en-US", { timeZone, timeZoneName: "longOffset" });
    return (atMs) => (offsetZone(format.format(atMs).split(" ").at(-1) ?? "") ?? UTC)(atMs);
  } catch {
    return undefined;
  }
}

/** The zone of a text that matches `ZONE`. Naming one that does not exist is as good as naming none. */
export function zoneNamed(text: string): Zone | undefined {
  const known = ZONES_BY_NAME[text.toLowerCase()];
  if (typeof known === "number") return fixedZone(known);
  return offsetZone(text) ?? ianaZone(known ?? text);
}

// A browser posts a read token once, and then keeps a cookie: the end of its sign-in, signed with that token.
// The cookie only reads, works on any collector that has the token, and stops working when the token is withdrawn.
import { createHmac } from "node:crypto";
import type { Context } from "hono";
import { deleteCookie, getCookie, setCookie } from "hono/cookie";
import { isSameSecret } from "./tokens.ts";

const SIGN_IN_MS = 30 * 86_400_000;
/** The cookie outlives the sign-in, or an expired sign-in would look like a first visit. */
const COOKIE_SECONDS = 365 * 86_400;

/** Why a browser is asked for the token. */
export type SignInReason = "first_visit" | "expired" | "token_changed";

/** Browsers share cookies between the ports of a host, so the name tells two collectors apart. */
const cookieName = (c: Context): string =>
  `pi_retrace${/:\d+$/.exec(c.req.header("host") ?? "")?.[0].replace(":", "_") ?? ""}`;

const signature = (token: string, endMs: string): string =>
  createHmac("sha256", token).update(`dashboard until ${endMs}`).digest("hex");

export function grantCookie(c: Context, token: string, nowMs: number): void {
  const endMs = String(nowMs + SIGN_IN_MS);
  setCookie(c, cookieName(c), `${endMs}.${signature(token, endMs)}`, {
    httpOnly: true,
    sameSite: "Lax",
    secure: c.req.header("x-forwarded-proto") === "https",
    maxAge: COOKIE_SECONDS,
    // With no path, the browser uses the folder of the URL, which separates collectors under one proxy's prefixes.
    path: undefined,
  });
}

export const hasCookie = (c: Context): boolean => Boolean(getCookie(c, cookieName(c)));

/** A browser sends the cookie with no other site's POST, so another site cannot sign anybody out. */
export function signOut(c: Context): Response {
  if (hasCookie(c)) deleteCookie(c, cookieName(c), { path: undefined });
  return c.body(null, 204);
}

/** Undefined if the request comes from a browser that is signed in. */
export function reasonToSignIn(c: Context, readTokens: string[], nowMs: number): SignInReason | undefined {
  const cookie = getCookie(c, cookieName(c));
  if (!cookie) return "first_visit";
  const [endMs = "", signed = ""] = cookie.split(".");
  if (!readTokens.some((token) => isSameSecret(signed, signature(token, endMs)))) return "token_changed";
  return Number(endMs) > nowMs ? undefined : "expired";
}

import { createHmac, hash, timingSafeEqual } from "node:crypto";
import { BlockList, isIP } from "node:net";
import type { Context, MiddlewareHandler } from "hono";
import { getCookie, setCookie } from "hono/cookie";

const COOKIE = "pi_retrace";
const COOKIE_SECONDS = 30 * 86_400;

const LOOPBACK = new BlockList();
LOOPBACK.addSubnet("127.0.0.0", 8);
LOOPBACK.addAddress("::1", "ipv6");

export function isLoopback(host: string): boolean {
  const address = host.replace(/^\[(.*)\]$/, "$1");
  return (
    address.toLowerCase() === "localhost" ||
    (isIP(address) > 0 && LOOPBACK.check(address, isIP(address) === 6 ? "ipv6" : "ipv4"))
  );
}

/** With no token, a web page could reach us by pointing its own name at 127.0.0.1. Its name then shows in `Host`. */
export const requireLoopbackHost: MiddlewareHandler = async (c, next) => {
  if (isLoopback((c.req.header("host") ?? "").replace(/:\d+$/, ""))) return next();
  return c.text(
    "The Host header must be localhost or a loopback address. To serve other names, set PI_RETRACE_TOKEN.\n",
    403,
  );
};

const same = (a: string | undefined, b: string): boolean =>
  timingSafeEqual(hash("sha256", a ?? "", "buffer"), hash("sha256", b, "buffer"));

/** The cookie only reads. It is derived from the token, so any collector that has the token accepts it. */
const cookieFor = (token: string): string => createHmac("sha256", token).update("dashboard").digest("hex");

/** Programs send the token as a bearer. A browser gets the sign-in page, posts the token once, and keeps a cookie. */
export function requireToken(token: string, signInPage: (c: Context) => Response): MiddlewareHandler {
  return async (c, next) => {
    const bearer = /^Bearer +(.+)$/i.exec(c.req.header("authorization") ?? "")?.[1];
    const reads = c.req.method === "GET" || c.req.method === "HEAD";
    if (same(bearer, token) || (reads && same(getCookie(c, COOKIE), cookieFor(token)))) return next();
    c.header("WWW-Authenticate", "Bearer");
    return reads && c.req.path === "/"
      ? signInPage(c)
      : c.json({ error: "Send the collector's token: Authorization: Bearer <token>" }, 401);
  };
}

export function grantCookie(c: Context, token: string): Response {
  const secure = c.req.header("x-forwarded-proto") === "https";
  setCookie(c, COOKIE, cookieFor(token), { httpOnly: true, sameSite: "Lax", secure, maxAge: COOKIE_SECONDS });
  return c.body(null, 204);
}

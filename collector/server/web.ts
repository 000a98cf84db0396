import { hash } from "node:crypto";
import { readFileSync } from "node:fs";
import type { Context, Hono } from "hono";
import { packagePath } from "../package.ts";

const ASSETS = {
  "/": ["index.html", "text/html"],
  "/main.js": ["main.js", "text/javascript"],
  "/main.css": ["main.css", "text/css"],
  "/icon.svg": ["icon.svg", "image/svg+xml"],
} as const;

const read = (file: string): string => readFileSync(packagePath(`dist/web/${file}`), "utf8");

export function contentSecurityPolicy(script = "'self'", style = "'self'"): string {
  return `default-src 'none'; script-src ${script}; style-src ${style}; img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'`;
}

/** A fixed list: no part of a URL ever becomes a path. */
export function serveDashboard(app: Pick<Hono, "get">): void {
  for (const [route, [file, type]] of Object.entries(ASSETS)) {
    const body = read(file);
    app.get(route, (c) => c.body(body, 200, { "Content-Type": `${type}; charset=utf-8` }));
  }
}

/** The token guards our assets too, so this page carries its own, each allowed by its hash. */
export function signInPage(c: Context): Response {
  const page = read("sign-in.html");
  const hashOf = (tag: string): string =>
    `'sha256-${hash("sha256", page.split(new RegExp(`</?${tag}>`))[1] ?? "", "base64")}'`;
  return c.html(page, 401, { "Content-Security-Policy": contentSecurityPolicy(hashOf("script"), hashOf("style")) });
}

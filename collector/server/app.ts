import type { HttpBindings } from "@hono/node-server";
import { Hono } from "hono";
import { messageOf } from "../../core/common/errors.ts";
import type { Records } from "../../core/recording/records.ts";
import { StoreUnavailable } from "../ingest/store-thread.ts";
import { notice } from "../terminal/output.ts";
import { UsageError } from "../usage-error.ts";
import { requireLoopbackHost, requireToken } from "./access.ts";
import { type ApiContext, api, NotFound } from "./api.ts";
import { renderMetrics } from "./metrics.ts";
import { receiver } from "./receiver.ts";
import { signOut } from "./sign-in.ts";
import { contentSecurityPolicy, serveDashboard, signInPage } from "./web.ts";

export interface AppContext extends ApiContext {
  write(records: Records): Promise<void>;
}

export function createApp(context: AppContext): Hono<{ Bindings: HttpBindings }> {
  const { tokens, clock, store, health, write } = context;
  const app = new Hono<{ Bindings: HttpBindings }>();

  app.use((c, next) => {
    c.header("Content-Security-Policy", contentSecurityPolicy());
    c.header("X-Content-Type-Options", "nosniff");
    c.header("Referrer-Policy", "no-referrer");
    c.header("Cache-Control", "no-store");
    return next();
  });
  if (!tokens) app.use(requireLoopbackHost(health));
  app.get("/healthz", (c) => c.text("ok\n"));
  app.post("/sign-out", signOut);
  if (tokens) app.use(requireToken({ tokens, health, clock, signInPage }));

  app.post("/v1/traces", receiver(write, health));
  app.all("/v1/traces", (c) => c.text("Use POST.\n", 405, { Allow: "POST" }));
  app.get("/metrics", async (c) =>
    c.text(await renderMetrics(store, health), 200, { "Content-Type": health.registry.contentType }),
  );
  app.route("/api", api(context));
  serveDashboard(app);

  app.notFound((c) => c.json({ error: "There is nothing at this path." }, 404));
  app.onError((error, c) => {
    if (error instanceof UsageError) return c.json({ error: error.message }, 400);
    if (error instanceof NotFound) return c.json({ error: error.message }, 404);
    if (error instanceof StoreUnavailable) return c.json({ error: `The store cannot be read: ${error.message}` }, 503);
    notice(`${c.req.method} ${c.req.path} failed: ${messageOf(error)}`);
    return c.json({ error: "The collector failed; its log says why." }, 500);
  });
  return app;
}

import { chromium } from "playwright-core";
import { chromiumPath } from "./tools.ts";

/** A name for 127.0.0.1 that the browser does not trust as it trusts loopback, like that of a team's collector. */
export const TEAM_HOST = "retrace.test";

export const launchChromium = () =>
  chromium.launch({
    executablePath: chromiumPath(),
    args: ["--disable-quic", "--no-proxy-server", `--host-resolver-rules=MAP ${TEAM_HOST} 127.0.0.1`],
  });

/** Resolves once the page has all of its data. */
export async function settled(page) {
  await page.waitForFunction(
    () => document.querySelector("main h1, main .problem") && !document.querySelector(".loading"),
  );
}

import { chromium } from "playwright-core";
import { fromDebian } from "./tools.ts";

export const launchChromium = () =>
  chromium.launch({ executablePath: process.env.CHROMIUM ?? fromDebian("chromium"), args: ["--disable-quic"] });

/** Resolves once the page has all of its data. */
export async function settled(page) {
  await page.locator("main > :is(.card, .figures, .nothing, .problem)").first().waitFor();
  await page.locator(".loading").first().waitFor({ state: "detached" });
}

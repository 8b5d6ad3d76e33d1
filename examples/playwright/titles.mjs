// Prints the title of each page, under a heed fleet's limits:
//
//   npm install playwright-core
//   HEED_SERVER=http://localhost:8080 CHROMIUM=$(command -v chromium) node titles.mjs URL...

import { chromium } from "playwright-core";
import { Heed, HeedError } from "./heed.mjs";

const heed = new Heed();
const browser = await chromium.launch({ executablePath: process.env.CHROMIUM });
try {
  const page = await browser.newPage();
  await page.route("**/api/**", heed.route);
  for (const url of process.argv.slice(2)) {
    try {
      await heed.goto(page, url);
      console.log(url, await page.title());
    } catch (error) {
      if (!(error instanceof HeedError)) throw error;
      console.log(url, error.message, error.retryAt ?? "");
    }
  }
} finally {
  await browser.close();
}

// Asks the example app a question, perhaps reloads in mid-reasoning, and reports the page.
import { json } from "node:stream/consumers";
import { chromium } from "playwright-core";

const given = await json(process.stdin);
const args = ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"];
const browser = await chromium.launch({ executablePath: given.chromium, args });
const page = await browser.newPage({ viewport: { width: 900, height: 900 } });
await page.goto(given.url);
await page.click("button");
let before;
if (given.reload) {
  before = await page.locator(".reasoning:not(:empty)").textContent();
  await page.reload();
}
const status = await page.getByText("Finished").textContent({ timeout: 60_000 });
const parts = await page.locator("main > div").allTextContents();
await page.screenshot({ path: given.screenshot });
await browser.close();
console.log(JSON.stringify({ before, status, parts }));

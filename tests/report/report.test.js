// Drives reports that the real binary has written, in headless Chromium.
// With MOLDE_SCREENSHOTS naming a folder, it leaves a picture of each there.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";

import { chromium } from "playwright-core";

const folder = mkdtempSync(join(tmpdir(), "molde-report-"));
const schema = fileURLToPath(new URL("../../examples/triage.json", import.meta.url));
const MARKUP = '</script><img src="x" onerror="document.title=1"> <!-- & I was charged twice';
const ROWS = [
  { text: "😀😀 Where is my parcel? The order number is F-3120.", team: "shipping", order: "F-3120" },
  { text: MARKUP, team: "billing", order: null },
  { text: "I forgot my password.", team: "website", order: null },
];
let browser;

function molde(...options) {
  const shared = ["--model", "smollm2-135m", "--schema", schema, "--quote"];
  return execFileSync(process.env.MOLDE_BINARY, [...options, ...shared], { cwd: folder, stdio: "pipe" });
}

/** The page fails its test if it throws, or asks for anything but itself. */
async function open(context, name) {
  const page = await browser.newPage({ viewport: { width: 1200, height: 900 } });
  const [url, faults] = [pathToFileURL(join(folder, name)).href, []];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => faults.push(message.text()));
  page.on("request", (request) => request.url() === url || faults.push(request.url()));
  context.after(async () => {
    const pictures = process.env.MOLDE_SCREENSHOTS;
    if (pictures) await page.screenshot({ path: join(pictures, `${name}.png`) });
    await page.close();
    assert.deepEqual(faults, []);
  });
  await page.goto(url);
  return page;
}

before(async () => {
  const lines = ROWS.map((row, index) => `{"id": 8901410321111851072${index}, ${JSON.stringify(row).slice(1)}`);
  writeFileSync(join(folder, "in.jsonl"), lines.join("\n"));
  molde("batch", "in.jsonl", "--output", "out.jsonl", "--report", "batch.html");
  molde("eval", "in.jsonl", "--report", "eval.html");
  const executablePath = execFileSync("sh", ["-c", "command -v chromium chromium-browser | head -n 1"]);
  const args = ["--disable-background-networking", "--disable-component-update", "--disable-quic"];
  browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? `${executablePath}`.trim(), args });
});

after(async () => {
  await browser?.close();
  rmSync(folder, { recursive: true });
});

test("texts stay text, quotes are marked, and doubtful rows come first", async (context) => {
  const page = await open(context, "batch.html");
  assert.deepEqual((await page.locator(".text").allTextContents()).sort(), ROWS.map((it) => it.text).sort());
  assert.equal(await page.locator("img").count(), 0);
  const shares = (await page.getByText(/% sure/).allTextContents()).map((text) => parseInt(text));
  assert.deepEqual(shares, shares.toSorted((a, b) => a - b));

  await page.getByLabel("Text").fill("PARCEL");
  const [quote, value] = [page.locator("mark"), page.getByLabel("order", { exact: true })];
  assert.equal(await quote.textContent(), await value.inputValue());
});

test("by keyboard, a reviewer corrects rows and saves examples that molde reads", async (context) => {
  const page = await open(context, "batch.html");
  await page.locator("#order").selectOption("As in the input");
  for (const key of ["j", "e", "End", "Escape"]) await page.keyboard.press(key);
  for (const key of ["e", "Home", "ArrowDown", "Escape", "j", "Enter"]) await page.keyboard.press(key);
  await page.getByLabel("order", { exact: true }).first().fill("F-3120.");
  await page.keyboard.press("Escape");
  const [download] = await Promise.all([page.waitForEvent("download"), page.keyboard.press("s")]);
  await download.saveAs(join(folder, "examples.jsonl"));

  const lines = readFileSync(join(folder, "examples.jsonl"), "utf8").trim().split("\n");
  assert.match(lines[0], /^{"id":89014103211118510720,/);
  assert.deepEqual(JSON.parse(lines[0]).expected, { team: "shipping", order: "F-3120." });
  assert.deepEqual(lines.map((line) => JSON.parse(line).text), [ROWS[0].text, MARKUP]);
  const prompt = molde("generate", "--examples", "examples.jsonl", "--show-prompt", "Hi");
  assert.ok(`${prompt}`.includes('{"team": "shipping", "order": "F-3120."}'));
});

test("an evaluation has its matrix, its curve and its wrong rows", async (context) => {
  const page = await open(context, "eval.html");
  const counts = await page.locator(".matrix td").allTextContents();
  assert.equal(counts.reduce((sum, count) => sum + Number(count), 0), ROWS.length);
  assert.equal((await page.locator("polyline").getAttribute("points")).split(" ").length, ROWS.length);
  await page.locator("#kind").selectOption("Wrong");
  const wrong = page.locator("article", { has: page.getByText("Label:") });
  assert.ok((await wrong.count()) > 0 && (await wrong.count()) === (await page.locator("article").count()));
});

test("of 10,000 rows, one page is built at a time", async (context) => {
  const small = readFileSync(join(folder, "eval.html"), "utf8");
  const large = small.replace(/^{"id":.*\n/gm, (line) => line.repeat(3334));
  writeFileSync(join(folder, "large.html"), large);
  const page = await open(context, "large.html");
  assert.equal(await page.locator("#count").textContent(), "10002 of 10002");
  assert.equal(await page.locator("article").count(), 50);
  await page.locator("article").last().press("j");
  assert.equal(await page.locator("#page").textContent(), "Page 2 of 201");
  await page.getByLabel("Text").fill("password");
  assert.equal(await page.locator("#count").textContent(), "3334 of 10002");
});

// Use the page in Chromium. The argument is a folder with node_modules, and the sites/ that prepare_web.py wrote.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import path from "node:path";
import { pathToFileURL } from "node:url";

const root = path.resolve(process.argv[2]);
const sites = readdirSync(path.join(root, "sites"));
const { chromium } = createRequire(path.join(root, "package.json"))("playwright-core");
const TYPES = { ".html": "text/html", ".js": "text/javascript", ".wasm": "application/wasm" };
// As in comparison.py.
const [LEAST_SAME, MOST_SCORE_DIFFERENCE] = [0.8, 1e-3];
// It takes many seconds, and is just within the limit of 65,536 bytes.
const LONG_TEXT = Array.from({ length: 3000 }, (_, number) => `我有${number}本书。`).join("\n");

/** File names, each with what the server sends in its place: the content, a promise of it, or null for a 404. */
let replaced = {};

// Each site is served under a path of its own, and all share one node_modules.
const server = createServer(async (request, response) => {
  const [, site, ...parts] = new URL(request.url, "http://site").pathname.split("/");
  const file = path.join(parts[0] === "node_modules" ? root : path.join(root, "sites", site), ...parts);
  const content = parts[0] in replaced ? await replaced[parts[0]] : existsSync(file) ? readFileSync(file) : null;
  if (content === null) return response.writeHead(404).end();
  response.writeHead(200, { "content-type": TYPES[path.extname(file)] ?? "application/octet-stream" }).end(content);
});
await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
const origin = `http://127.0.0.1:${server.address().port}`;
const executablePath = process.env.CHROMIUM ?? execFileSync("which", ["chromium"]).toString().trim();
const browser = await chromium.launch({ executablePath });

const fileOf = (site, name) => path.join(root, "sites", site, name);
const casesOf = (site) =>
  JSON.parse(readFileSync(fileOf(site, "expected.json"))).map((entry) => ({
    ...entry,
    text: Buffer.from(entry.text, "hex").toString(),
  }));

async function open(site, replacements = {}) {
  replaced = replacements;
  const page = await browser.newPage();
  page.setDefaultTimeout(120_000);
  page.on("pageerror", (error) => assert.fail(error));
  page.on("request", (request) => {
    const url = new URL(request.url());
    assert.ok(url.origin === origin || url.protocol === "file:", `${url} is another site`);
  });
  await page.goto(`${origin}/${site}/index.html`);
  return page;
}

async function submit(page, text) {
  await page.fill("#text", text);
  await page.click("#translate");
  await page.waitForSelector("#translate:enabled");
  return { translation: await page.textContent("output"), problem: await page.textContent("#problem") };
}

async function checkResults(site) {
  const page = await open(site);
  const cases = casesOf(site);
  const { results, milliseconds } = await page.evaluate(
    async (texts) => {
      const { translate } = await (await import("./translator.js")).loadTranslator("model.tflite");
      const results = await Promise.all(texts.map(translate));
      const milliseconds = [];
      for (const text of texts.slice(0, 29)) {
        const start = performance.now();
        await translate(text);
        milliseconds.push(performance.now() - start);
      }
      return { results: [...results, await translate("a\ud800")], milliseconds };
    },
    cases.map(({ text }) => text),
  );
  assert.equal(results.pop().status, 2, "a lone surrogate");

  let same = 0;
  for (const [index, expected] of cases.entries()) {
    const { translation, score, status } = results[index];
    const context = JSON.stringify({ expected, found: results[index] });
    const isSame = translation === expected.translation && status === expected.status;
    if (site === "float32" || expected.score === 0 || status === 1 || status === 2) {
      assert.ok(isSame && Math.abs(score - expected.score) < MOST_SCORE_DIFFERENCE, context);
    }
    for (const part of expected.kept ?? []) assert.ok(translation.includes(part), context);
    if (isSame) same += 1;
    else console.log(`  ${[expected.text, expected.translation, translation].map((text) => JSON.stringify(text.slice(0, 80))).join(" ")}`);
  }
  const median = milliseconds.sort((a, b) => a - b)[14].toFixed(0);
  const summary = `${same} of ${cases.length} the same, and ${median} ms for the median sentence`;
  assert.ok(same >= LEAST_SAME * cases.length, summary);
  console.log(`Chromium ${browser.version()} against Python, ${site}: ${summary}`);

  // The page shows what translator.js returns, with its lines, and with its markup as text.
  for (const [index, { text, kept }] of cases.entries()) {
    if (kept) assert.deepEqual(await submit(page, text), { translation: results[index].translation, problem: "" });
  }
  assert.equal(await page.locator("output *").count(), 0);
  await page.close();
}

async function checkLimitsAreNamed(site) {
  const page = await open(site);
  const atTheLimit = `${" ".repeat(65_532)}2031`;
  assert.deepEqual(await submit(page, atTheLimit), { translation: atTheLimit, problem: "" });
  for (const [text, reason] of [
    [`${atTheLimit}0`, /has 65537 bytes, and the limit is 65536/],
    ["猫".repeat(30_000), /has 90000 bytes/],
    ["猫".repeat(1000), /a sentence is too long/],
  ]) {
    const { translation, problem } = await submit(page, text);
    assert.equal(translation, "");
    assert.match(problem, reason);
  }
  await page.close();
}

async function checkTypingAndStoppingDuringATranslation(site) {
  const page = await open(site);
  const sentence = casesOf(site)[0].text;
  const before = await submit(page, sentence);
  await page.fill("#text", LONG_TEXT);
  await page.click("#translate");
  await page.fill("#text", "");
  await page.locator("#text").pressSequentially("typed", { delay: 100 });
  assert.equal(await page.inputValue("#text"), "typed");
  assert.equal(await page.textContent("#message"), "Translating…");
  await page.click("#stop");
  await page.waitForSelector("#translate:enabled");
  assert.match(await page.textContent("#problem"), /^Stopped/);
  assert.deepEqual(await submit(page, sentence), before);
  await page.close();
}

async function checkLoadingIsShown(site) {
  let send;
  const page = await open(site, { "model.tflite": new Promise((resolve) => (send = resolve)) });
  assert.match(await page.textContent("#message"), /^Loading/);
  assert.ok(await page.isDisabled("#translate"));
  send(readFileSync(fileOf(site, "model.tflite")));
  await page.waitForSelector("#translate:enabled");
  assert.equal(await page.textContent("#message"), "");
  await page.close();
}

async function checkLoadingErrorsAreShown(site) {
  async function expectProblem(page, reason) {
    await page.waitForSelector("#problem:not(:empty)");
    assert.match(await page.textContent("#problem"), reason);
    assert.ok(await page.isDisabled("#translate"));
    await page.close();
  }
  for (const [replacements, reason] of [
    [{ "model.tflite": null }, /model\.tflite gave status 404/],
    [{ "model.tflite": readFileSync(fileOf(site, "model.tflite")).subarray(0, 100_000) }, /is damaged/],
    [{ "model.tflite": readFileSync(fileOf(site, "model.tflite")).fill(0, 500_000, 565_536) }, /checksum/],
    [{ "model.tflite": readFileSync(fileOf(site, "for-phones.tflite")) }, /--format web/],
    [{ node_modules: null }, /npm install/],
    [{ "worker.js": null }, /worker\.js could not be loaded/],
  ]) {
    await expectProblem(await open(site, replacements), reason);
  }
  const page = await browser.newPage();
  await page.goto(pathToFileURL(fileOf(site, "index.html")).href);
  await expectProblem(page, /only from a server/);
}

async function checkAModelWithNoStageGetsLines(site) {
  const standIn = `export const loadTranslator = async () => ({
    metadata: { split: false, max_bytes: 9, max_length: 3 },
    translate: async (text) => (text === "long" ? { translation: "", status: 1 } : { translation: text, status: 0 }),
  });`;
  const page = await open(site, { "translator.js": standIn });
  const { translation, problem } = await submit(page, "<b>a</b>\nlong\nc");
  assert.equal(translation, "<b>a</b>\n\nc");
  assert.match(problem, /^Line 2: Not translated/);
  await page.close();
}

try {
  for (const site of sites) await checkResults(site);
  await checkLimitsAreNamed(sites[0]);
  await checkTypingAndStoppingDuringATranslation(sites[0]);
  await checkLoadingIsShown(sites[0]);
  await checkLoadingErrorsAreShown(sites[0]);
  await checkAModelWithNoStageGetsLines(sites[0]);
  console.log("The page names its limits, takes typing while it translates, stops, and shows loading and errors.");
} finally {
  await browser.close();
  server.close();
}

// Use the page in Chromium. Arguments: a copy of export/web with its packages, and the folder of artefacts.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import path from "node:path";

const [site, artefacts] = process.argv.slice(2).map((folder) => path.resolve(folder));
const { chromium } = createRequire(path.join(site, "package.json"))("playwright-core");
const TYPES = { ".html": "text/html", ".js": "text/javascript", ".wasm": "application/wasm" };
// A text box cannot hold invalid UTF-8.
const cases = JSON.parse(readFileSync(path.join(artefacts, "expected.json")))
  .beam.filter(({ status }) => status !== 2)
  .map((entry) => ({ ...entry, text: Buffer.from(entry.text, "hex").toString() }));

const server = createServer((request, response) => {
  const file = path.join(site, new URL(request.url, "http://site").pathname);
  if (!existsSync(file)) return response.writeHead(404).end();
  response.writeHead(200, { "content-type": TYPES[path.extname(file)] ?? "application/octet-stream" });
  response.end(readFileSync(file));
});
await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
const origin = `http://127.0.0.1:${server.address().port}`;
const executablePath = process.env.CHROMIUM ?? execFileSync("which", ["chromium"]).toString().trim();
const browser = await chromium.launch({ executablePath });

/** Open the page with this file as its model, or with none. */
async function open(model) {
  const page = await browser.newPage();
  page.on("request", (request) => assert.ok(request.url().startsWith(origin), `${request.url()} is another site`));
  await page.route("**/model.tflite", (route) => route.fulfill(model ? { path: model } : { status: 404 }));
  await page.goto(`${origin}/index.html`);
  await page.waitForFunction(() => !document.querySelector("#message").textContent.startsWith("Loading"));
  return page;
}

async function submit(page, text) {
  await page.fill("#text", text);
  await page.click("button");
  await page.waitForSelector("button:enabled", { timeout: 120_000 });
  return (await page.textContent("output")).split("\n");
}

async function checkModel(name) {
  const fixed = path.join(site, name);
  execFileSync(process.env.PYTHON, [path.join(site, "fix_shapes.py"), path.join(artefacts, name), fixed]);
  const page = await open(fixed);
  assert.equal(await page.textContent("#message"), "");
  const lines = await submit(page, cases.map(({ text }) => text).join("\n"));
  const message = await page.textContent("#message");
  assert.equal(lines.length, cases.length, message);
  const same = cases.filter(({ translation }, index) => translation === lines[index].trim()).length;
  assert.ok(same >= cases.length * (name === "float32.tflite" ? 1 : 0.8), `${same} of ${cases.length} as Keras`);
  cases.forEach(({ status }, index) => assert.equal(message.includes(`Line ${index + 1} is too long`), status === 1));
  const again = await page.evaluate(async (text) => {
    const { translate } = await (await import("./translator.js")).loadTranslator("model.tflite");
    return [(await translate(text)).translation, (await translate("a\ud800")).status];
  }, cases[0].text);
  assert.deepEqual(again, [lines[0], 2], "a second translator on the page");
  console.log(`Chromium ${browser.version()}, ${name}: ${same} of ${cases.length} as Keras`);
  await page.close();
}

async function checkMarkupStaysText() {
  const page = await browser.newPage();
  const echo = "({ metadata: {}, translate: async (translation) => ({ translation, status: 0 }) })";
  const body = `export const loadTranslator = () => ${echo};`;
  await page.route("**/translator.js", (route) => route.fulfill({ contentType: "text/javascript", body }));
  await page.goto(`${origin}/index.html`);
  assert.deepEqual(await submit(page, "<b>bold</b>"), ["<b>bold</b>"]);
  assert.equal(await page.locator("b").count(), 0);
}

try {
  for (const name of readdirSync(artefacts).filter((file) => file.endsWith(".tflite"))) await checkModel(name);
  await checkMarkupStaysText();
  assert.match(await (await open(null)).textContent("#message"), /404/);
  assert.match(await (await open(path.join(artefacts, "float32.tflite"))).textContent("#message"), /no fixed shapes/);
} finally {
  await browser.close();
  server.close();
}

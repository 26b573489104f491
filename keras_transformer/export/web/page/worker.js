// Runs the model on LiteRT.js, off the page's thread. translator.js starts it and sends it the calls.
// It is a classic worker and no module, because LiteRT.js loads its WebAssembly with importScripts.

const SIGNATURE = "_translate_padded";
const PADDING = 0xff;
const INVALID = 2;
const PACKAGES = new URL("node_modules/@litertjs/", self.location.href);
// A leading U+FEFF is part of the text, as on every other runtime.
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

let liteRt, model, metadata;
let lastCall = Promise.resolve();

// The calls take turns, since the model has one set of tensors.
self.onmessage = ({ data: { id, name, argument } }) => {
  lastCall = lastCall
    .then(() => ({ load, translate })[name](argument))
    .then((result) => self.postMessage({ id, result }))
    .catch((error) => self.postMessage({ id, error: error?.message ?? String(error) }));
};

async function load(modelUrl) {
  const [, content] = await Promise.all([loadRuntime(), download(modelUrl)]);
  if (await isDamaged(content)) throw new Error(`${modelUrl} is damaged: it does not match its checksum.`);
  try {
    model = await liteRt.loadAndCompile(content, { accelerator: "wasm" });
  } catch (error) {
    throw new Error(`${modelUrl} is damaged, or is not a model (${error?.message ?? error}).`);
  }
  if (!model.signatures[SIGNATURE]) {
    throw new Error(`${modelUrl} is not for this page. Export it with --format web.`);
  }
  metadata = JSON.parse(decoder.decode((await run("metadata", {})).json));
  return metadata;
}

async function loadRuntime() {
  const core = new URL("core/dist/index.js", PACKAGES);
  const response = await fetch(core);
  if (!response.ok) throw new Error(`${core} gave status ${response.status}. Run "npm install" in the page's folder.`);
  // The package imports another by its bare name, and a worker has no import map to resolve that.
  const dependency = JSON.stringify(new URL("wasm-utils/dist/index.js", PACKAGES));
  const source = (await response.text()).replace('"@litertjs/wasm-utils"', () => dependency);
  liteRt = await import(URL.createObjectURL(new Blob([source], { type: "text/javascript" })));

  // Without this, the loader looks for the .wasm file beside this worker.
  const wasmFolder = new URL("core/wasm/", PACKAGES).href;
  self.Module = { locateFile: (name) => wasmFolder + name };
  await liteRt.loadLiteRt(wasmFolder);
}

async function download(url) {
  // "no-cache" asks the server whether the cached copy is current, so that a new export is seen at once.
  const response = await fetch(url, { cache: "no-cache" });
  if (!response.ok) throw new Error(`${url} gave status ${response.status}.`);
  const reader = response.body.getReader();
  const chunks = [];
  let loadedBytes = 0;
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    chunks.push(read.value);
    loadedBytes += read.value.length;
    self.postMessage({ loadedBytes });
  }
  return new Uint8Array(await new Blob(chunks).arrayBuffer());
}

/** The file ends with the SHA-256 of all before it. Browsers compute that only for HTTPS and localhost. */
async function isDamaged(content) {
  if (!crypto.subtle) return false;
  const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", content.subarray(0, -32)));
  return digest.join() !== content.subarray(-32).join();
}

async function translate(source) {
  // TextEncoder would turn a lone surrogate into U+FFFD.
  if (/\p{Surrogate}/u.test(source)) return { translation: "", score: 0, status: INVALID };
  const bytes = new TextEncoder().encode(source);
  // What does not fit is still one byte over the limit, so the model refuses it.
  const text = new Uint8Array(metadata.max_bytes + 1);
  const length = Math.min(bytes.length, text.length);
  text.set(bytes.subarray(0, length));
  const { translation, score, status } = await run(SIGNATURE, { text, length: Int32Array.of(length) });
  const end = translation.indexOf(PADDING);
  if (end < 0) throw new Error(`The translation has ${translation.length} bytes or more. Give the text in parts.`);
  return { translation: decoder.decode(translation.subarray(0, end)), score: score[0], status: status[0] };
}

/** Typed arrays in and out. LiteRT.js does not collect tensors, so each is deleted here. */
async function run(signature, arrays) {
  const inputs = mapValues(arrays, (array) => new liteRt.Tensor(array, [array.length]));
  let outputs = {};
  try {
    outputs = await model.run(signature, inputs);
    return mapValues(outputs, (tensor) => tensor.toTypedArray());
  } finally {
    for (const tensor of [...Object.values(inputs), ...Object.values(outputs)]) tensor.delete();
  }
}

function mapValues(object, change) {
  return Object.fromEntries(Object.entries(object).map(([name, value]) => [name, change(value)]));
}

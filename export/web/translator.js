// A translator on LiteRT.js. It takes the file that fix_shapes.py writes.
import { getGlobalLiteRtPromise, loadAndCompile, loadLiteRt, Tensor } from "@litertjs/core";

const PADDING = 0xff;
const INVALID = 2;
// A leading U+FEFF is part of the text, as on every other runtime.
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

/** Returns `{metadata, translate}`. `translate(sentence)` resolves to `{translation, score, status}`. */
export async function loadTranslator(modelUrl, wasmFolder = "./node_modules/@litertjs/core/wasm/") {
  // LiteRT.js refuses to be loaded twice, and a page may want a second model or another try.
  const [response] = await Promise.all([fetch(modelUrl), getGlobalLiteRtPromise() ?? loadLiteRt(wasmFolder)]);
  if (!response.ok) throw new Error(`${modelUrl} gave status ${response.status}. Make it with fix_shapes.py.`);
  const model = await loadAndCompile(new Uint8Array(await response.arrayBuffer()), { accelerator: "wasm" });
  if (!model.signatures.translate?.getInputDetails().some(({ name }) => name === "length")) {
    throw new Error(`${modelUrl} has no fixed shapes. Make it with fix_shapes.py.`);
  }
  const metadata = JSON.parse(decoder.decode((await run(model, "metadata", {})).json));

  async function translate(sentence) {
    // TextEncoder would turn a lone surrogate into U+FFFD.
    if (/\p{Surrogate}/u.test(sentence)) return { translation: "", score: 0, status: INVALID };
    const bytes = new TextEncoder().encode(sentence);
    // What does not fit is still one byte over the limit, so the model refuses it.
    const text = new Uint8Array(metadata.max_bytes + 1);
    const length = Math.min(bytes.length, text.length);
    text.set(bytes.subarray(0, length));
    const { translation, score, status } = await run(model, "translate", { text, length: Int32Array.of(length) });
    const end = translation.indexOf(PADDING);
    if (end < 0) throw new Error("The translation is longer than the capacity that fix_shapes.py gave it.");
    return { translation: decoder.decode(translation.subarray(0, end)), score: score[0], status: status[0] };
  }
  return { metadata, translate };
}

/** Typed arrays in and out. LiteRT.js does not collect tensors, so each is deleted here. */
async function run(model, signature, arrays) {
  const inputs = mapValues(arrays, (array) => new Tensor(array, [array.length]));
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

// Everything is shown through textContent, so no text is ever read as HTML.
// This is no module, so that it runs, and can explain, even if the page is opened as a file.
"use strict";

const [OK, TOO_LONG, INVALID] = [0, 1, 2];
const form = document.querySelector("form");
const text = document.querySelector("#text");
const translateButton = document.querySelector("#translate");
const stopButton = document.querySelector("#stop");
const output = document.querySelector("output");
const message = document.querySelector("#message");
const problem = document.querySelector("#problem");

let translator;

async function load() {
  message.textContent = "Loading the model…";
  try {
    if (location.protocol === "file:") {
      throw new Error('A browser runs it only from a server. Run "python -m http.server" in its folder.');
    }
    const { loadTranslator } = await import("./translator.js");
    const onProgress = (bytes) => (message.textContent = `Loading the model… ${(bytes / 1e6).toFixed(1)} MB`);
    translator = await loadTranslator("model.tflite", { onProgress });
    showLanguages(translator.metadata.languages);
    translateButton.disabled = false;
  } catch (error) {
    problem.textContent = `The model did not load. ${error.message}`;
  }
  message.textContent = "";
}

function showLanguages(languages) {
  if (!languages) return;
  [text.lang, output.lang] = languages;
  document.querySelector("h1").textContent = languages.join(" → ");
}

/** The text stage takes a whole text, since a tag or a block of code may span lines. Without it, a line is a text. */
async function translate(wholeText) {
  const { metadata } = translator;
  const sources = metadata.split ? [wholeText] : wholeText.split("\n");
  for (const [index, source] of sources.entries()) {
    const { translation, status } = await translator.translate(source);
    output.append(index > 0 ? "\n" : "", translation);
    if (status !== OK) problem.append(metadata.split ? "" : `Line ${index + 1}: `, explain(status, source), "\n");
  }
}

function explain(status, source) {
  const { max_bytes: maxBytes, max_length: maxTokens, target_languages: targets } = translator.metadata;
  if (status === TOO_LONG) {
    const size = new Blob([source]).size;
    return size > maxBytes
      ? `Not translated: the text has ${size} bytes, and the limit is ${maxBytes}. Give it in parts.`
      : `Not translated: a sentence is too long for this model, which takes ${maxTokens} tokens. Split it.`;
  }
  if (status === INVALID) {
    return targets && !/\p{Surrogate}/u.test(source)
      ? `Not translated: start the text with >>CODE<<, where CODE is one of ${targets.choices.join(", ")}.`
      : "Not translated: the text has a broken character.";
  }
  return "The translation of a sentence reached the length limit, and may be unfinished.";
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  output.textContent = problem.textContent = "";
  message.textContent = "Translating…";
  translateButton.disabled = true;
  stopButton.hidden = false;
  try {
    await translate(text.value);
    stopButton.hidden = true;
    message.textContent = "";
    translateButton.disabled = false;
  } catch (error) {
    stopButton.hidden = true;
    problem.append(error.name === "AbortError" ? "Stopped.\n" : `The translation failed. ${error.message}\n`);
    // A run can be stopped only by ending its worker, and one that failed may have left the runtime broken.
    translator.close();
    await load();
  }
});
stopButton.addEventListener("click", () => translator.close());
load();

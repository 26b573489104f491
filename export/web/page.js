// Everything is shown through textContent, so no text is ever read as HTML.
const PROBLEMS = { 1: "is too long. Split it", 2: "is not valid text", 3: "reached the length limit" };
const [form, text, button, output, message] = ["form", "#text", "button", "output", "#message"].map((selector) =>
  document.querySelector(selector),
);

async function translateLines(translator) {
  const lines = [];
  const problems = [];
  for (const sentence of text.value.split("\n")) {
    const { translation, status } = await translator.translate(sentence);
    lines.push(translation);
    if (status !== 0) problems.push(`Line ${lines.length} ${PROBLEMS[status]}.`);
    output.textContent = lines.join("\n");
    await new Promise((resolve) => setTimeout(resolve)); // The model runs on this thread: let the page draw.
  }
  return problems.join("\n");
}

try {
  // Imported here, so that the page can say so if `npm install` was not run.
  const { loadTranslator } = await import("./translator.js");
  const translator = await loadTranslator("model.tflite");
  const languages = translator.metadata.languages;
  if (languages) {
    [text.lang, output.lang] = languages;
    document.querySelector("h1").textContent = languages.join(" → ");
  }
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    button.disabled = true;
    message.textContent = "Translating…";
    message.textContent = await translateLines(translator).catch((error) => `Failed: ${error.message}`);
    button.disabled = false;
  });
  message.textContent = "";
  button.disabled = false;
} catch (error) {
  message.textContent = `The model did not load: ${error.message}`;
}

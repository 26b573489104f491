// A translator that runs in a worker. To use it in a page of your own, keep worker.js and node_modules beside it.

/**
 * Load a model that `export --format web` wrote. `onProgress` is called with the number of bytes loaded so far.
 *
 * Returns `{metadata, translate, close}`. `translate(text)` resolves to `{translation, score, status}`.
 * `close()` ends the worker, and rejects the calls that are unfinished with an AbortError.
 */
export async function loadTranslator(modelUrl, { onProgress } = {}) {
  const worker = new Worker(new URL("worker.js", import.meta.url));
  const unfinished = new Map();
  let nextId = 0;
  let endedBy;

  function call(name, argument) {
    if (endedBy) return Promise.reject(endedBy);
    return new Promise((resolve, reject) => {
      const id = nextId++;
      unfinished.set(id, { resolve, reject });
      worker.postMessage({ id, name, argument });
    });
  }

  function end(error) {
    endedBy = error;
    worker.terminate();
    for (const { reject } of unfinished.values()) reject(error);
    unfinished.clear();
  }

  worker.onmessage = ({ data: { id, result, error, loadedBytes } }) => {
    if (endedBy) return;
    if (loadedBytes !== undefined) return onProgress?.(loadedBytes);
    const { resolve, reject } = unfinished.get(id);
    unfinished.delete(id);
    if (error === undefined) resolve(result);
    else reject(new Error(error));
  };
  worker.onerror = (event) => end(new Error(event.message ?? "worker.js could not be loaded."));

  async function translate(text) {
    if (typeof text !== "string") throw new TypeError(`translate takes a string, not ${typeof text}.`);
    return call("translate", text);
  }

  try {
    const metadata = await call("load", new URL(modelUrl, document.baseURI).href);
    return { metadata, translate, close: () => end(new DOMException("The translator was closed.", "AbortError")) };
  } catch (error) {
    end(error);
    throw error;
  }
}

"""Translate the lines of standard input through TF Serving's REST API. It needs only Python's standard library.

    echo 我喜欢猫。 | python rest_client.py [--url URL] [--signature greedy]

It prints one JSON object a line. For `--signature score`, a line is a text, a tab and its translation.
"""

import argparse
import base64
import itertools
import json
import sys
import urllib.error
import urllib.request
from typing import Any

BATCH = 8  # The server refuses a request larger than max_batch_size in config/batching.config.
TIMEOUT_SECONDS = 70


def predict(url: str, signature: str, rows: list[dict[str, bytes]]) -> list[dict[str, Any]]:
    """Return the outputs for each row of inputs, such as `{"text": b"..."}`."""
    # JSON cannot hold invalid UTF-8. As base64 it reaches the model, which refuses that row alone.
    instances = [{name: {"b64": base64.b64encode(text).decode()} for name, text in row.items()} for row in rows]
    body = json.dumps({"signature_name": signature, "instances": instances}).encode()
    request = urllib.request.Request(f"{url}:predict", body, {"Content-Type": "application/json"})
    with urllib.request.urlopen(request, timeout=TIMEOUT_SECONDS) as response:
        return json.load(response)["predictions"]


def inputs(number: int, line: bytes, signature: str) -> dict[str, bytes]:
    line = line.rstrip(b"\r\n")
    if signature != "score":
        return {"text": line}
    text, tab, translation = line.partition(b"\t")
    if line and not tab:
        sys.exit(f"Line {number} has no tab. To score, give a text, a tab and its translation.")
    return {"text": text, "translation": translation}


def main() -> None:
    parser = argparse.ArgumentParser(description="Translate the lines of standard input over REST.")
    parser.add_argument("--url", default="http://localhost:8501/v1/models/translator", help="may end in /versions/N")
    parser.add_argument("--signature", default="serving_default", help="or greedy, n_best, score")
    options = parser.parse_args()
    rows = (inputs(number, line, options.signature) for number, line in enumerate(sys.stdin.buffer, 1))
    while batch := list(itertools.islice(rows, BATCH)):
        try:
            results = predict(options.url, options.signature, batch)
        except urllib.error.HTTPError as error:
            sys.exit(f"{options.url} answered {error.code}: {error.read().decode(errors='replace').strip()}")
        except OSError as error:
            sys.exit(f"{options.url} did not answer: {error}")
        for result in results:
            sys.stdout.buffer.write(json.dumps(result, ensure_ascii=False).encode() + b"\n")


if __name__ == "__main__":
    main()

"""Compare each file's results on an emulated Arm processor with its results on this machine: see export/checks.mk."""

import argparse
import json
import os
import subprocess
from pathlib import Path

from comparison import compare
from prepare import SENTENCES, STAGE_TEXTS
from run_litert import translate_all

RUNNER = Path(__file__).with_name("run_litert.py")


def cases_here(path):
    kept = {text.encode(): parts for text, parts in ({key: [] for key in ["", *SENTENCES]} | STAGE_TEXTS).items()}
    kept |= {b"a\xff": [], b"a" * 100_000: []}
    return [
        {"text": text.hex(), "translation": translation, "score": score, "status": status, "kept": kept[text]}
        for text, (translation, score, status) in zip(kept, translate_all(path, kept), strict=True)
    ]


def results_on_arm(python, processor, path, cases):
    done = subprocess.run(
        [python, RUNNER, path],
        input=json.dumps([case["text"] for case in cases]).encode(),
        stdout=subprocess.PIPE,
        env=os.environ | {"QEMU_CPU": processor},
        check=True,
    )
    answer = json.loads(done.stdout)
    assert answer["machine"] == "aarch64", f"{python} is a Python for {answer['machine']}"
    return answer["results"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="the launcher that install_arm.sh wrote")
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--processors", nargs="+", required=True, help="qemu's names")
    arguments = parser.parse_args()
    for path in arguments.files:
        cases = cases_here(path)
        for processor in arguments.processors:
            results = results_on_arm(arguments.python, processor, path, cases)
            summary = compare(results, cases, exact=path.stem == "float32")
            print(f"{processor} against {os.uname().machine}, {path.name}: {summary}", flush=True)

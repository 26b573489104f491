"""Put each `.tflite` file into a page of its own, beside Python's answers with that file: see export/checks.mk."""

import argparse
import json
import shutil
from pathlib import Path

from prepare import SENTENCES, answers, stage_cases

from keras_transformer.export.web.folder import fill_folder
from keras_transformer.runtime.opening import open_export

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--texts", type=Path, help="a JSON list of more texts")
    arguments = parser.parse_args()
    more = json.loads(arguments.texts.read_bytes()) if arguments.texts else []
    for path in arguments.files:
        (site := arguments.out / path.stem).mkdir(parents=True)
        fill_folder(site, path)
        shutil.copy(path, site / "for-phones.tflite")
        translator = open_export(path)
        cases = answers(translator, [*SENTENCES, "", "猫" * 1000, *more]) + stage_cases(translator)
        (site / "expected.json").write_text(json.dumps(cases), encoding="utf-8")

"""Measure a Chinese to English model on what the card of zh-en reports. Choose settings on valid, never on test."""

import argparse
import random
import re
from collections import Counter
from pathlib import Path

import opencc
import sacrebleu

import keras_transformer as kt

# Model-labelled sentences with room for a number.
NUMBER_FRAMES = {
    "valid": "这个城市有{}人。|我一共花了{}元。|他的学号是{}。|我们已经走了{}米。|这座图书馆有{}本书。|"
    "请拨打{}。|她去年赚了{}美元。|我需要{}个盒子。|答案是{}。|仓库里还剩{}张桌子。",
    "test": "这本书有{}页。|我的密码是{}。|这辆车要{}美元。|有{}名学生参加了考试。|他欠我{}元。|"
    "我们卖了{}张票。|这条河长{}公里。|请记住这个号码：{}。|农场里有{}只羊。|她昨天收到了{}封信。",
}
NUMBERS_OF_A_LENGTH = 10  # For each frame.
SCRIPTS = {"traditional": "s2t", "as in Taiwan": "s2tw", "as in Hong Kong": "s2hk", "with Taiwan's words": "s2twp"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("data", type=Path, help="holds valid.zh, valid.en, test.zh and test.en")
    parser.add_argument("--split", choices=["valid", "test"], default="valid")
    given = parser.parse_args()
    translate = kt.load_translator(given.model).translate

    corpus = kt.read_pairs(source=given.data / f"{given.split}.zh", target=given.data / f"{given.split}.en")
    sources, references = zip(*corpus, strict=True)
    scripts = {name: list(map(opencc.OpenCC(config).convert, sources)) for name, config in SCRIPTS.items()}
    for name, texts in {"simplified": list(sources), **scripts}.items():
        print(f"{name}: {sacrebleu.corpus_bleu(translate(texts), [references])}")

    draw = random.Random(given.split)
    for digits in range(3, 8):
        frames = NUMBER_FRAMES[given.split].split("|") * NUMBERS_OF_A_LENGTH
        numbers = [str(draw.randrange(10 ** (digits - 1), 10**digits)) for _ in frames]
        found = translate([frame.format(number) for frame, number in zip(frames, numbers, strict=True)])
        wrong = [(number, text) for number, text in zip(numbers, found, strict=True) if numbers_in(text) != [number]]
        print(f"numbers of {digits} digits: {len(numbers) - len(wrong)} of {len(numbers)}", *wrong[:3])

    listing = Path(__file__).with_name(f"phrases-{given.split}.tsv")
    rows = [line.split("\t") for line in listing.read_text(encoding="utf-8").splitlines()[1:]]
    right = Counter[str]()
    for (kind, phrase, accepted), text in zip(rows, translate([row[1] for row in rows]), strict=True):
        if letters(text) in map(letters, accepted.split("|")):
            right[kind] += 1
        else:
            print(f"  not listed: {phrase} → {text}")
    print(f"phrases: {right.total()} of {len(rows)}", dict(right))


def numbers_in(text: str) -> list[str]:
    return re.findall(r"\d+(?:[.,:]\d+)*", text)


def letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.lower()))


if __name__ == "__main__":
    main()

import random

import pytest

from keras_transformer.text.tokenizer import Tokenizer

ENGLISH = "the cat cats dog dogs like likes I we you see sees a small big house houses in 42 don't"
CHINESE = "我 你 我们 喜欢 看见 猫 狗 小 大 房子 在 里面 ， 吗？"


def generate(words, separator, full_stop):
    generator = random.Random(0)
    return [separator.join(generator.choices(words.split(), k=generator.randint(2, 9))) + full_stop for _ in range(300)]


@pytest.fixture(scope="session")
def corpus():
    return generate(ENGLISH, " ", ".") + generate(CHINESE, "", "。")


@pytest.fixture(scope="session")
def tokenizer(corpus):
    return Tokenizer.train(corpus, 400)

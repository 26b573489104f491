import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from keras_transformer.text.sentences import join_sentences, split_sentences


@pytest.mark.parametrize(
    "sentences",
    [
        ["I like cats.", "Do you?!", "Well...", "So do I.", "No.", "I don't.", "The end"],
        ["我喜欢猫。", "你呢？", "太好了！", "然后……", "就没有了"],
        ["我喜欢猫.", "你呢?", "好"],
        ["他说：“我累了。", "我要睡觉。”", "然后他走了。"],
        ["“你好。”", "“再见。”"],
        ['他说："我累了。', '走吧。"', "好。"],
        ["《你好！》是一本书。", "iPhone很贵。"],
        ["「はい。", "そうです。」と彼は言った。", "円周率は３．１４です。"],
        ['He said, "Stop.', 'Wait here."', "Then he left (for good.", "Really).", "(Nobody saw.)", "Fine."],
        ["'Don't go.", "Stay.'", "The dogs' bowls are 5\" wide.", "It's 6\" here."],
        ['"Why?" he asked.', "It costs 3.50 on example.com, i.e. not much.", "Wait... what?"],
        ["Mr. J. R. Smith of the U.S. Navy met Dr. Lee at No. 5 on Jan. 3.", "He was 25.", "She was not."],
        ["1. Open the lid.", "2. Pour."],
        ["Er sagte: „Geh.", "Jetzt.“", "Das war z. B. am 3. Mai.", "»Gut.", "Danke.«", "Ende."],
        ["« Bonjour.", "Ça va ? »", "Oui !", "¿Qué?"],
        ['An "unclosed quote (and bracket.', "It ends anyway."],
        ["आज ठंड है।", "मैं घर पर हूँ।", "तुम कहाँ हो?"],
        ["أين الكتاب؟", "یہ میز پر ہے۔", "Բարեւ։", "Ինչպես ես։"],
        ["Книгу написал А. П. Смирнов.", "Мы живём на ул. Садовой.", "Смотри стр. 48 в учебнике."],
        ["Το έγραψε ο Γ. Νικολάου.", "Είναι μικρό."],
        ["Sie wohnt im 4. Stock.", "Das war ihr 12. Besuch bei uns.", "Er war 12.", "Sie nicht."],
        ["ASK DR. LEE ABOUT IT.", "HE KNOWS."],
        ['<a title="One. Two">Go</a> to `a. B`.', "<b>Then stop.</b>", "Done. 😀", "Yes."],
    ],
)
def test_joined_sentences_split_back(sentences):
    assert split_sentences(join_sentences(sentences)) == sentences


@pytest.mark.parametrize("sentences", [['"你好。"', '"再见。"', "好。"], ["我喜欢猫...", "他是医生…", "走吧"]])
def test_chinese_sentences_need_no_space_between_them(sentences):
    assert split_sentences("".join(sentences)) == sentences


def test_a_blank_line_ends_a_sentence_and_a_line_break_does_not():
    assert split_sentences("Title\r\n \r\nOne\nline. ") == ["Title", "One\nline."]
    assert split_sentences(" \n") == []


@settings(max_examples=500)
@given(st.text() | st.text("aAI1. \n!?…。．\"'“”„«»()「」猫と"))
def test_only_white_space_between_sentences_is_lost(text):
    rest = text
    for sentence in split_sentences(text):
        assert sentence == sentence.strip() != ""
        assert rest.lstrip().startswith(sentence)
        rest = rest.lstrip().removeprefix(sentence)
    assert not rest.strip()


@pytest.mark.parametrize("unit", [".", "A. ", "1. ", "(", "(]", ".)", '" ', " ", "\n ", "a", "“好。"])
def test_time_is_linear(unit):
    started = time.process_time()
    split_sentences(unit * 40_000 + "x. Y")
    assert time.process_time() - started < 2


@pytest.mark.parametrize(
    ("sentences", "expected"),
    [
        (["One.", " ", "Two. "], "One. Two."),
        (["一。", "Tom来了。", "“三。”", "“OK。”"], "一。Tom来了。“三。”“OK。”"),
        (["“One.”", "“Two.”"], "“One.” “Two.”"),
        (["하나.", "둘."], "하나. 둘."),
        ([], ""),
    ],
)
def test_join_puts_a_space_only_between_spaced_scripts(sentences, expected):
    assert join_sentences(sentences) == expected

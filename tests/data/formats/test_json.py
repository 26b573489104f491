import json

import pytest

from keras_transformer.errors import DataError


@pytest.mark.parametrize(
    ("line", "columns"),
    [
        ('{"en": "a cat", "fr": "un chat"}', None),
        ('{"id": 7, "translation": {"en": "a cat", "fr": "un chat"}}', None),
        ('{"translation": {"FR": "un chat", "de": "Katze", "en-GB": "a cat"}}', "en,fr"),
        ('{"translation": "un chat", "score": 1, "source": "a cat"}', None),
        ('["un chat", "a cat"]', "2,1"),
    ],
)
def test_flat_and_nested_objects_give_the_same_pair(read, line, columns):
    assert read("pairs.jsonl", f"\n{line}\n", columns=columns) == ([("a cat", "un chat")], {})


def test_keys_not_their_order_decide_and_odd_values_are_reported(read):
    lines = [
        '{"en": "a cat", "fr": "un chat"}',
        '{"FR": 3.50, "en": "None"}',
        '{"en": "a", "fr": null}',
        '{"en": NaN, "fr": "b"}',
        '{"en": "a"}',
        '{"en": ["a"], "fr": "b"}',
        '{"en": "\\ud83d", "fr": "b"}',
        '{"en": "%s", "fr": "b"}' % ("[" * 500),
    ]
    pairs, skipped = read("pairs.txt", "\n".join(lines))
    assert pairs == [("a cat", "un chat"), ("None", "3.50"), ("[" * 500, "b")]
    assert list(skipped) == [3, 4, 5, 6, 7]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"en": "a", "fr": "b"}\n{"en": "cut', "line 2: not valid JSON"),
        ('[{"en": "a", "fr": "b"},\n{"en": "c", "fr": "d"}', "cut short"),
        ("[" * 200_000 + "]", "nested deeper than the limit"),
        ('{"en": "a", "fr": "b", "de": "c"}', "en, fr, de.*--columns"),
    ],
    ids=["cut", "array", "deep", "three"],
)
def test_other_json_is_refused(read, text, message):
    with pytest.raises(DataError, match=message):
        read("pairs.jsonl", text)


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("record", [lambda en, fr: {"translation": {"en": en, "fr": fr}}, lambda en, fr: [en, fr]])
def test_an_array_gives_its_records_with_their_lines(read, record, indent):
    pairs = [("a cat", "un chat"), ("a dog", "un chien")]
    *whole, last = (json.dumps(record(*pair), indent=indent) for pair in [*pairs, ("alone", None)])
    start = "[\n" + "".join(f"{text},\n" for text in whole)
    assert read("pairs.txt", f"{start}{last}]") == (pairs, {start.count("\n") + 1: "empty target"})


def test_a_first_record_without_its_source_does_not_reverse_the_corpus(read):
    text = '{"fr": "seul"}\n{"en": "a cat", "fr": "un chat"}'
    assert read("pairs.jsonl", text) == ([("a cat", "un chat")], {1: "empty source"})


def test_one_object_maps_sources_to_targets_unless_it_could_be_a_record(read):
    words = {"cat": "chat", "dog": "chien", "bear": "ours"}
    assert read("words.json", json.dumps(words))[0] == list(words.items())
    with pytest.raises(DataError, match="--header no"):
        read("words.json", text := '{"cat": "chat", "dog": "chien"}')
    assert read("words.json", text, header="no")[0] == [("cat", "chat"), ("dog", "chien")]
    assert read("words.json", text, header="yes")[0] == [("chat", "chien")]

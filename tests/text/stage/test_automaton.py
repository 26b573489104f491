import itertools

import regex
from hypothesis import given, settings
from hypothesis import strategies as st
from real_text import any_texts

from keras_transformer.text.stage.automaton import Automaton, Rule
from keras_transformer.text.stage.patterns import DIGITS, KINDS, MAY_HAVE_SPAN, span_automaton
from keras_transformer.text.stage.symbols import END, Kind

patterns = st.recursive(
    st.sampled_from(["a", "b", "[ab]", "[bc]", "(?i:A)"]),
    lambda inner: st.one_of(
        st.builds("{}{}".format, inner, inner),
        st.builds("({}|{})".format, inner, inner),
        st.builds("({}){}".format, inner, st.sampled_from(["*", "+", "?", "{1,2}"])),
    ),
    max_leaves=4,
)
contexts = st.just("") | patterns


def labels_by_brute_force(rules, text):
    labels = [0] * len(text)
    for rule, (start, end) in itertools.product(reversed(rules), itertools.combinations(range(len(text) + 1), 2)):
        fits = regex.search(f"({rule.before})$", text[:start]) and regex.match(rule.after, text[end:])
        if fits and regex.fullmatch(rule.pattern, text[start:end]):
            labels[start:end] = [rule.label] * (end - start)
    return labels


@given(st.lists(st.tuples(patterns, contexts, contexts), min_size=1, max_size=2), st.text("abc", max_size=6))
def test_each_character_gets_the_label_of_the_first_rule_with_a_match_around_it(parts, text):
    rules = [Rule(label, *rule) for label, rule in enumerate(parts, 1)]
    assert Automaton(rules)([END, *map(ord, text), END])[1:-1] == labels_by_brute_force(rules, text)


@settings(max_examples=300)
@given(any_texts)
def test_the_quick_look_misses_no_span(text):
    kinds = set(span_automaton((*KINDS, DIGITS), False)([END, *map(ord, text), END]))
    assert MAY_HAVE_SPAN.search(text) or kinds <= {Kind.TEXT, Kind.BREAK, Kind.SOFT_HYPHEN}

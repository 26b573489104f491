"""Rules that label the characters of a text, as one automaton that takes linear time for any input.

A rule is a regular expression with a context on each side. All rules become one position automaton (Glushkov 1961),
whose states are sets of positions in the patterns, kept as the bits of an int. The text is read once forwards and
once backwards. A character lies in a match exactly if some position is reached from both sides.

Python makes the states that a text needs. An export lists them all, as tables.
"""

import functools
import itertools
import operator
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import regex

from keras_transformer.text.stage.characters import matcher
from keras_transformer.text.stage.symbols import END

_TOKEN = regex.compile(
    r"\(\?i:|[()|*+?]|\{\d+,\d+\}|(?<class>\[(?:\\.|(?&class)|[^\]\[\\])+\])|\\p\{[^}]+\}|\\u\w{4}|\\.|.", regex.DOTALL
)
_REMEMBERED = 2**16


class Rule(NamedTuple):
    """Every character of every match of `pattern` gets the label, if `before` ends and `after` starts there.

    The syntax has characters, classes, `(…)`, `(?i:…)`, `|`, `*`, `+`, `?` and `{m,n}`. A context may see the `END` of
    its text, and nothing beyond.
    """

    label: int
    pattern: str
    before: str = ""
    after: str = ""


class _Fragment(NamedTuple):
    """The positions at which a match of part of a pattern can start and end."""

    first: int = 0
    last: int = 0
    may_be_empty: bool = True


class Reader:
    """The automaton in one direction. `step` goes from a state and a code point to the next state."""

    def __init__(self, automaton: "Automaton", starts: int, links: list[int]) -> None:
        self._automaton, self._starts, self._links = automaton, starts, links
        self.reachable = functools.lru_cache(_REMEMBERED)(self._reachable)
        self.step = functools.lru_cache(_REMEMBERED)(self._step)

    def _reachable(self, state: int) -> int:
        return functools.reduce(operator.or_, (self._links[position] for position in _bits(state)), self._starts)

    def _step(self, state: int, point: int) -> int:
        return self.reachable(0 if point == END else state) & self._automaton.positions_of(point)

    def states(self, points: Sequence[int]) -> list[int]:
        return list(itertools.accumulate(points, self.step, initial=0))[1:]


class Automaton:
    """Where several rules hold, the first decides. Where none does, the label is 0."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        self.rules = tuple(rules)
        self.atoms: dict[str, int] = {}
        """The positions of each pattern for a single character."""
        self.labelled = 0
        """The positions that are in a rule's pattern, and not in its context."""
        self._labels: list[int] = []
        self._following: list[int] = []
        self._preceding: list[int] = []
        first = last = 0
        for rule in rules:
            before, start = self._parse(rule.before), len(self._labels)
            match = self._parse(rule.pattern, rule.label)
            self.labelled |= (1 << len(self._labels)) - (1 << start)
            whole = self._join(self._join(before, match), self._parse(rule.after))
            first, last = first | whole.first, last | whole.last
        self._matchers = [(matcher(atom).fullmatch, positions) for atom, positions in self.atoms.items()]
        self.positions_of = functools.lru_cache(_REMEMBERED)(self._positions_of)
        self.forward, self.backward = Reader(self, first, self._following), Reader(self, last, self._preceding)

    def __call__(self, points: Sequence[int]) -> list[int]:
        """Return each code point's label."""
        ahead = reversed(self.backward.states(points[::-1]))
        return [self.label(positions) for positions in map(operator.and_, self.forward.states(points), ahead)]

    def label(self, positions: int) -> int:
        """Return the label of a character that a whole match can have at these positions."""
        positions &= self.labelled
        return self._labels[(positions & -positions).bit_length() - 1] if positions else 0

    def _positions_of(self, point: int) -> int:
        found = sum(positions for matches, positions in self._matchers if matches(chr(point)))
        return found & ~self.labelled if point == END else found

    def _parse(self, pattern: str, label: int = 0) -> _Fragment:
        return self._alternatives([token[0] for token in _TOKEN.finditer(pattern)], label, any_case=False)

    def _alternatives(self, tokens: list[str], label: int, any_case: bool) -> _Fragment:
        """Add the positions of `a|b|…`."""
        options, index = [_Fragment()], 0
        while index < len(tokens):
            if tokens[index] == "|":
                options.append(_Fragment())
                index += 1
                continue
            end = _end_of_item(tokens, index)
            item, repeat = tokens[index:end], tokens[end] if end < len(tokens) else ""
            is_repeated = repeat in ("*", "+", "?") or (repeat.startswith("{") and len(repeat) > 1)
            options[-1] = self._join(options[-1], self._repeated(item, repeat if is_repeated else "", label, any_case))
            index = end + is_repeated
        return _Fragment(*(functools.reduce(operator.or_, field) for field in zip(*options, strict=True)))

    def _repeated(self, item: list[str], repeat: str, label: int, any_case: bool) -> _Fragment:
        if repeat.startswith("{"):
            least, most = map(int, repeat.strip("{}").split(","))
            copies = [self._item(item, label, any_case) for _ in range(most)]
            optional = _Fragment()
            for copy in reversed(copies[least:]):
                optional = self._join(copy, optional)._replace(may_be_empty=True)
            return functools.reduce(self._join, [*copies[:least], optional])
        fragment = self._item(item, label, any_case)
        if repeat in ("*", "+"):
            self._join(fragment, fragment)
        return fragment._replace(may_be_empty=True) if repeat in ("*", "?") else fragment

    def _item(self, item: list[str], label: int, any_case: bool) -> _Fragment:
        """Add the positions of a group, or the one of a character."""
        if len(item) > 1:
            return self._alternatives(item[1:-1], label, any_case or item[0] == "(?i:")
        atom, position = f"(?i-f:{item[0]})" if any_case else item[0], 1 << len(self._labels)
        self.atoms[atom] = self.atoms.get(atom, 0) | position
        self._labels.append(int(label))
        self._following.append(0)
        self._preceding.append(0)
        return _Fragment(position, position, may_be_empty=False)

    def _join(self, left: _Fragment, right: _Fragment) -> _Fragment:
        """Let `right` follow `left`."""
        for position in _bits(left.last):
            self._following[position] |= right.first
        for position in _bits(right.first):
            self._preceding[position] |= left.last
        return _Fragment(
            first=left.first | (right.first if left.may_be_empty else 0),
            last=right.last | (left.last if right.may_be_empty else 0),
            may_be_empty=left.may_be_empty and right.may_be_empty,
        )


def _end_of_item(tokens: list[str], start: int) -> int:
    """Return the index after the character or the group that starts here."""
    depth = 0
    for index in range(start, len(tokens)):
        depth += (tokens[index] in ("(", "(?i:")) - (tokens[index] == ")")
        if depth == 0:
            return index + 1
    raise ValueError(f"A group is not closed in {''.join(tokens)!r}.")


def _bits(number: int) -> Iterator[int]:
    while number:
        yield (lowest := number & -number).bit_length() - 1
        number ^= lowest

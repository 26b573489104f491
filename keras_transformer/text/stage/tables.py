"""The stage's rules as tables of numbers, for a graph that has no regular expressions."""

import functools
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from keras_transformer.text.stage.automaton import Automaton, Reader
from keras_transformer.text.stage.characters import CharacterClasses, matcher
from keras_transformer.text.stage.symbols import END

PAGE = 128
# Unicode has letters up to the first of these, and tags and variation selectors between the other two.
_AFTER_LETTERS, _FIRST_TAG, LAST_POINT = 0x34000, 0xE0000, 0xE01FF
"""No rule tells the later code points from this one."""


class CharacterTable(NamedTuple):
    """A code point has the value `values[pages[point // PAGE] * PAGE + point % PAGE]`."""

    pages: NDArray
    values: NDArray


class AutomatonTables(NamedTuple):
    """Each rule as two deterministic automata, since one for all rules would have too many states.

    They run side by side, as lanes: first all that read forwards, then all that read backwards. Each starts in state 0.
    """

    classes: CharacterTable
    columns: NDArray
    """[class, lane]. A lane goes from a state to `transitions[state + column]`."""
    transitions: NDArray
    output_columns: NDArray
    """[lane]. Such a column has no next state, but the state's row or column in its rule's table of `matches`."""
    match_starts: NDArray
    match_widths: NDArray
    matches: NDArray
    """Whether a character with a rule's two outputs lies in a match, at `start + row * width + column`."""


class _RuleTables(NamedTuple):
    classes: list[int]
    forward: NDArray
    """[state, class] → the next state, with the state's output as a last column."""
    backward: NDArray
    matches: NDArray


@functools.cache
def class_table(classes: CharacterClasses) -> CharacterTable:
    starts = _range_starts(classes.patterns.values())
    return _paged(starts, list(map(classes.of, starts)))


@functools.cache
def automaton_tables(automaton: Automaton) -> AutomatonTables:
    starts = _range_starts(automaton.atoms)
    classes, examples = _numbered(starts, functools.partial(_class_of, automaton))
    rules = [_rule_tables(Automaton([rule]), examples) for rule in automaton.rules]
    lanes = [rule.forward for rule in rules] + [rule.backward for rule in rules]
    lane_starts, widths = _starts(lanes), np.array([lane.shape[1] for lane in lanes])
    # A state is stored as the start of its row.
    rows = [np.column_stack([lane[:, :-1] * lane.shape[1], lane[:, -1]]) for lane in lanes]
    return AutomatonTables(
        classes=_paged(starts, classes),
        columns=np.array([rule.classes for rule in rules] * 2).T + lane_starts,
        transitions=np.concatenate(rows, axis=None),
        output_columns=lane_starts + widths - 1,
        match_starts=_starts([rule.matches for rule in rules]),
        match_widths=np.array([rule.matches.shape[1] for rule in rules]),
        matches=np.concatenate([rule.matches for rule in rules], axis=None),
    )


def _rule_tables(automaton: Automaton, points: list[int]) -> _RuleTables:
    classes, examples = _numbered(points, functools.partial(_class_of, automaton))
    forward, forward_states = _transitions(automaton.forward, examples)
    backward, backward_states = _transitions(automaton.backward, examples)
    rows, before = _numbered(forward_states, automaton.labelled.__and__)
    columns, after = _numbered(backward_states, automaton.labelled.__and__)
    matches = np.array([[bool(one & other & automaton.labelled) for other in after] for one in before])
    matches, same_rows = np.unique(matches, axis=0, return_inverse=True)
    matches, same_columns = np.unique(matches, axis=1, return_inverse=True)
    forward, backward = _minimal(forward, same_rows.ravel()[rows]), _minimal(backward, same_columns.ravel()[columns])
    return _RuleTables(classes, forward, backward, matches)


def _class_of(automaton: Automaton, point: int) -> Hashable:
    return automaton.positions_of(point), point == END


def _starts(tables: list[NDArray]) -> NDArray:
    return np.cumsum([0, *(table.size for table in tables[:-1])])


def _numbered(items: Sequence[int], key: Callable[[int], Hashable]) -> tuple[list[int], list[int]]:
    """Return the number of each item's key, and the first item with each key."""
    firsts: dict[Hashable, tuple[int, int]] = {}
    numbers = [firsts.setdefault(key(item), (len(firsts), item))[0] for item in items]
    return numbers, [item for _, item in firsts.values()]


def _transitions(reader: Reader, examples: list[int]) -> tuple[NDArray, list[int]]:
    """The subset construction. Return [state, class], and each state's positions."""
    states, numbers, table = [0], {0: 0}, []
    for state in states:
        following = reader.steps(state, examples)
        for new in following:
            if numbers.setdefault(new, len(states)) == len(states):
                states.append(new)
        table.append([numbers[new] for new in following])
    return np.array(table), states


def _minimal(table: NDArray, outputs: NDArray) -> NDArray:
    """Merge the states that no text tells apart (Moore 1956), and add their outputs as a column."""
    groups, count = outputs, 0
    while count <= groups.max():
        count = groups.max() + 1
        behaviour = np.column_stack([groups, groups[table]])
        numbers, firsts = _numbered(range(len(table)), list(map(bytes, behaviour)).__getitem__)
        groups = np.array(numbers)
    return np.column_stack([groups[table], outputs])[firsts]


def _range_starts(patterns: Iterable[str]) -> list[int]:
    """Cut the code points into ranges within which none of these patterns for one character sees a difference."""
    return sorted({0, END, END + 1}.union(*map(_edges, patterns)))


@functools.cache
def _edges(pattern: str) -> frozenset[int]:
    text = _all_characters()
    runs = matcher(f"(?:{pattern})+").finditer(text)
    return frozenset(ord(text[edge]) for run in runs for edge in run.span() if edge < len(text))


@functools.cache
def _all_characters() -> str:
    return "".join(map(chr, [*range(_AFTER_LETTERS), 0x3FFFE, 0x40000, *range(_FIRST_TAG, LAST_POINT + 1)]))


def _paged(starts: list[int], values: list[int]) -> CharacterTable:
    each = np.repeat(np.array(values, np.uint8), np.diff([*starts, LAST_POINT + 1])).reshape(-1, PAGE)
    pages, firsts = _numbered(range(len(each)), list(map(bytes, each)).__getitem__)
    return CharacterTable(np.array(pages), each[firsts].ravel())

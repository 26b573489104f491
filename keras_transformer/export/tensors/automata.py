"""Run the text stage's rules from their tables."""

from collections.abc import Callable

import numpy as np
import tensorflow as tf

from keras_transformer.export.tensors.vectors import constant_table, length, lookup
from keras_transformer.text.stage.automaton import Automaton
from keras_transformer.text.stage.tables import LAST_POINT, PAGE, CharacterTable, automaton_tables

# A turn of a loop costs as much as several operators, so it reads many characters.
_STEPS_IN_A_TURN, _TURNS_IN_A_CHUNK = 16, 16

WriteRow = Callable[[tf.Tensor, tf.Tensor, tf.Tensor], tf.Tensor]
"""From a tensor, an index and a row to the tensor with that row. TensorFlow and TFLite have no such op in common."""


def classes_of(table: CharacterTable, points: tf.Tensor) -> tf.Tensor:
    points = tf.minimum(points, LAST_POINT)
    return lookup(table.values, lookup(table.pages, points // PAGE) * PAGE + points % PAGE)


def labels_of(automaton: Automaton, points: tf.Tensor, write_row: WriteRow) -> tf.Tensor:
    """`Automaton.__call__` for int32[n]."""
    tables, count = automaton_tables(automaton), len(automaton.rules)
    forward, backward = tf.split(lookup(tables.columns, classes_of(tables.classes, points)), 2, axis=1)
    transitions = constant_table(tables.transitions)
    states = _scan(transitions, tf.concat([forward, tf.reverse(backward, [0])], 1), write_row)
    rows, columns = tf.split(lookup(transitions, states + tables.output_columns), 2, axis=1)
    matches = lookup(tables.matches, rows * tables.match_widths + tables.match_starts + tf.reverse(columns, [0]))
    # The first rule that matches decides.
    precedence = tf.reduce_max(matches * np.arange(count, 0, -1), axis=1)
    return lookup([0, *(rule.label for rule in reversed(automaton.rules))], precedence)


def _scan(transitions: tf.Tensor, columns: tf.Tensor, write_row: WriteRow) -> tf.Tensor:
    """Return each lane's state after each of its columns [n, lanes].

    A TFLite loop copies at each turn all that it has written. So the first loop, which reads the text from end to end,
    keeps only the state at the start of each chunk. The second then reads all chunks at once, in few turns.
    """
    size, lanes = length(columns), columns.shape[1]
    turns = tf.minimum((size - 1) // _STEPS_IN_A_TURN + 1, _TURNS_IN_A_CHUNK)
    chunks = (size - 1) // (turns * _STEPS_IN_A_TURN) + 1
    padded = tf.gather(columns, tf.minimum(tf.range(chunks * turns * _STEPS_IN_A_TURN), size - 1))
    in_order = tf.reshape(padded, [-1, _STEPS_IN_A_TURN, lanes])
    side_by_side = tf.transpose(tf.reshape(padded, [chunks, turns, _STEPS_IN_A_TURN, lanes]), [1, 2, 0, 3])

    def states_after(state: tf.Tensor, block: tf.Tensor) -> list[tf.Tensor]:
        return [state := lookup(transitions, state + step) for step in tf.unstack(block, _STEPS_IN_A_TURN)]

    def find_starts(turn: tf.Tensor, state: tf.Tensor, starts: tf.Tensor) -> tuple[tf.Tensor, ...]:
        state = states_after(state, tf.gather(in_order, turn))[-1]
        return turn + 1, state, write_row(starts, turn // turns + 1, state)

    def read_chunks(turn: tf.Tensor, state: tf.Tensor, found: tf.Tensor) -> tuple[tf.Tensor, ...]:
        states = states_after(state, tf.gather(side_by_side, turn))
        return turn + 1, states[-1], write_row(found, turn, tf.stack(states))

    first = tf.constant(0), tf.zeros([lanes], tf.int32), tf.zeros([chunks, lanes], tf.int32)
    starts = tf.while_loop(lambda turn, *_: turn < (chunks - 1) * turns, find_starts, first)[2]
    found = tf.while_loop(lambda turn, *_: turn < turns, read_chunks, (tf.constant(0), starts, side_by_side))[2]
    return tf.reshape(tf.transpose(found, [2, 0, 1, 3]), [-1, lanes])[:size]

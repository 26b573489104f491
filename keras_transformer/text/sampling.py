"""Subword regularisation (Kudo 2018): draw a segmentation with probability proportional to P(pieces)^alpha.

SentencePiece can sample too, but it salts its seed anew in each process, so a resumed run could not repeat the draws.
"""

from collections.abc import Sequence
from itertools import groupby, pairwise

import numpy as np
from numpy.typing import NDArray

from keras_transformer.text.pieces import Pieces, Trie

_CODE_POINTS = 0x110000


class SegmentationSampler:
    """Forward filtering and backward sampling over a whole batch at once."""

    def __init__(self, pieces: Pieces) -> None:
        self._pieces, self._trie = pieces, Trie.of(pieces.ids)
        edges = sorted((node * _CODE_POINTS + point, child) for (node, point), child in self._trie.edges.items())
        # The sentinel keeps every search result in range.
        self._edge_keys, self._edge_children = np.array([*edges, (np.iinfo(np.int64).max, 0)], np.int64).T.copy()

    def __call__(self, normalized: Sequence[str], alpha: float, seed: int) -> list[list[int]]:
        """Return one list of ids for each text, which SentencePiece has already normalised."""
        text = "".join(normalized)
        if not text:
            return [[] for _ in normalized]
        bounds = np.cumsum([0, *map(len, normalized)])
        matches, cuts = self._match(np.frombuffer(text.encode("utf-32-le"), "<u4"), bounds)
        lengths = self._draw_lengths(matches, cuts, alpha, np.random.default_rng(seed % 2**64))

        is_end = np.zeros(len(text) + 1, bool)
        ends, starts = cuts[1:], cuts[:-1]
        while ends.size:
            is_end[ends] = True
            ends = ends - lengths[ends]
            unfinished = ends > starts
            ends, starts = ends[unfinished], starts[unfinished]

        ends = np.flatnonzero(is_end)
        ids = matches[lengths[ends] - 1, ends].tolist()
        splits = np.searchsorted(ends, bounds, side="right").tolist()
        return [self._final_ids(ids[a:b], ends[a:b], text) for a, b in pairwise(splits)]

    def _match(self, points: NDArray, bounds: NDArray) -> tuple[NDArray, NDArray]:
        """Return the id (or -1) of each [length - 1, end], and the positions that no piece crosses."""
        matches = np.full((self._trie.longest, len(points) + 1), -1, np.int32)
        matches[0, 1:] = self._pieces.unknown_id
        is_bound = np.zeros(len(points) + 1, bool)
        is_bound[bounds] = True
        reach = np.arange(1, len(points) + 1)

        ends, nodes = np.arange(len(points)), np.zeros(len(points), np.int64)
        for length in range(1, self._trie.longest + 1):
            keys = nodes * _CODE_POINTS + points[ends]
            edges = np.searchsorted(self._edge_keys, keys)
            alive = self._edge_keys[edges] == keys
            ends, nodes = ends[alive] + 1, self._edge_children[edges[alive]]
            ids = self._trie.node_ids[nodes]
            piece_ends = ends[ids >= 0]
            matches[length - 1, piece_ends] = ids[ids >= 0]
            reach[piece_ends - length] = piece_ends
            inside = ~is_bound[ends]
            ends, nodes = ends[inside], nodes[inside]

        positions = np.arange(1, len(points) + 1)
        return matches, np.concatenate([[0], positions[np.maximum.accumulate(reach) == positions]])

    def _draw_lengths(self, matches: NDArray, cuts: NDArray, alpha: float, generator: np.random.Generator) -> NDArray:
        """Return for each position the length of the last piece of a segmentation drawn for the text before it.

        The stretches between cuts are independent, so all advance together and there are only as many steps as the
        longest has characters.
        """
        weights = np.append(alpha * self._pieces.scores.astype(np.float64), -np.inf)  # Id -1 reads the last.
        log_totals = np.zeros(matches.shape[1])
        lengths = np.ones(matches.shape[1], np.int64)
        starts, stops = cuts[:-1], cuts[1:]
        for offset in range(1, (stops - starts).max() + 1):
            ends = starts + offset
            candidates = np.arange(1, min(offset, len(matches)) + 1)[:, None]
            paths = log_totals[ends - candidates] + weights[matches[: len(candidates), ends]]  # [length, stretch]
            best = paths.max(axis=0)
            cumulative = np.exp(paths - best).cumsum(axis=0)
            lengths[ends] += (cumulative <= generator.random(len(ends)) * cumulative[-1]).sum(axis=0)
            # A stretch's last position is the next one's first, whose total must stay 0.
            unfinished = ends < stops
            log_totals[ends[unfinished]] = (best + np.log(cumulative[-1]))[unfinished]
            starts, stops = starts[unfinished], stops[unfinished]
        return lengths

    def _final_ids(self, ids: list[int], ends: NDArray, text: str) -> list[int]:
        """Write each unknown character as its bytes or, without byte fallback, each run of them as one id."""
        pieces = self._pieces
        if pieces.unknown_id not in ids:
            return self._renumbered(ids)
        final: list[int] = []
        for unknown, group in groupby(zip(ids, ends, strict=True), lambda pair: pair[0] == pieces.unknown_id):
            run_ids, run_ends = map(list, zip(*group, strict=True))
            run = text[run_ends[0] - 1 : run_ends[-1]]
            if not unknown:
                final += self._renumbered(run_ids)
            elif run in pieces.unknown_runs:
                final.append(pieces.unknown_runs[run])
            else:
                spelt = pieces.byte_ids[list(run.encode())].tolist() if pieces.byte_ids.size else run_ids[:1]
                final += self._renumbered(spelt)
        return final

    def _renumbered(self, ids: list[int]) -> list[int]:
        return ids if self._pieces.vocabulary_ids is None else self._pieces.vocabulary_ids[ids].tolist()

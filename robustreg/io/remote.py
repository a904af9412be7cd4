"""Has a Dask cluster read the parts. Only each batch's size and levels come back."""

import itertools
from collections.abc import Callable, Sequence
from pathlib import Path

import dask

from robustreg.errors import InputError
from robustreg.io.coding import Layout, Tally, code
from robustreg.io.dialect import ReadOptions
from robustreg.io.loading import Placement, read_part
from robustreg.numerics import Array
from robustreg.rows import Chunk, Rows
from robustreg.rows.cluster import ClusterRows, opaque

Coded = list[tuple[Array, Tally]]


def read_on_cluster(
    parts: Sequence[str], layout: Layout, options: ReadOptions
) -> tuple[list[Tally], Callable[[list[Placement], int, int], Rows]]:
    if "-" in parts:
        raise InputError("Workers cannot read standard input. Give files that they can all reach, or drop --scheduler.")
    held = dask.persist(
        *(dask.delayed(_read)(str(Path(part).resolve()), opaque(layout), opaque(options)) for part in parts)
    )
    tallies = dask.compute(*(dask.delayed(_tallies)(part) for part in held))

    def make_rows(placements: list[Placement], size: int, width: int) -> Rows:
        queue = iter(placements)
        shares = [opaque(list(itertools.islice(queue, len(own)))) for own in tallies]
        return ClusterRows([dask.delayed(_loaders)(*pair) for pair in zip(held, shares)], size, width)

    return [tally for own in tallies for tally in own], make_rows


def _read(path: str, layout: Layout, options: ReadOptions) -> Coded:
    return [code(batch, layout) for batch in read_part(path, layout, options)]


def _tallies(coded: Coded) -> list[Tally]:
    return [tally for _, tally in coded]


def _loaders(coded: Coded, placements: list[Placement]) -> list[Callable[[], Chunk]]:
    return [load for (values, _), each in zip(coded, placements) for load in each.loaders(values.__getitem__)]

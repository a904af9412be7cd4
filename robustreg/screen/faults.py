"""Which of the far rows are faults, and which are an effect.

Far rows that ordinary feature values predict are an effect, unless their own values give them away: one repeated
code, a power of ten times an ordinary target, or features that stand apart as well. If nothing predicts them, they
are all faults.
"""

import itertools
import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from robustreg.core.numerics import Array, by_column, deviations
from robustreg.core.rows import Chunk
from robustreg.screen.gaps import LEAST_CLUSTER, LEAST_GAP_IN_A_TAIL, excess
from robustreg.screen.giants import Giants
from robustreg.screen.start import Start

CODE = re.compile(r"9{2,}[0-8]?|([1-8])\1{3,}")  # the digits of 99, -999.0, 9998 or 7777
ONE_VALUE = 0.9  # a value that this share of a band has is a code, whatever its digits
POWERS = 10.0 ** np.array([2, 3, 1, 6, 4, 5, -2, -3, -1, -6])
KOLMOGOROV = 1.63  # the 1% point of sqrt(N) times the largest gap between two distributions that are the same
MOOD = 2.58  # and that of Mood's test, which compares their spreads by rank
LEAST_LIKE = 50  # rows to compare with
CHANCE = 0.02  # that faults scattered at random are taken for an effect, by a bound that is several times too large
SHARES = (1.0, 0.75, 0.5)  # of the far rows, that one side of a threshold may hold
TAIL = 0.25  # of the rows beyond a distance, the most that are beyond twice it, in any tail with a variance
ISOLATED = math.log(20)


@dataclass(frozen=True)
class Evidence:
    """Samples of the far rows and of the others, and how many rows each of theirs stands for."""

    far: Chunk
    bulk: Chunk
    far_weight: float
    bulk_weight: float


@dataclass(frozen=True)
class Distances:
    """How far each row is from the medians: in each column, and in all the columns that are not mostly tied."""

    centre: Array
    scaling: Array

    @classmethod
    def of(cls, X: Array) -> Distances:
        centre = by_column(X, 0.5)
        spread = by_column(np.abs(X - centre), 0.5)
        return cls(centre, np.where((spread > 0) & ~_two_valued(X), deviations(spread) ** -4, 0.0))

    def __call__(self, X: Array) -> Array:
        gaps = np.abs(X - self.centre)
        return np.column_stack([gaps, np.sqrt(np.square(gaps) @ self.scaling)])


@dataclass(frozen=True)
class Faults:
    """A rule that marks the rows to set aside."""

    start: Start
    cut: float
    distances: Distances
    codes: Array = field(default_factory=lambda: np.zeros(0))
    slips: tuple[tuple[float, float], ...] = ()  # bands of sizes
    remote: Array | float = math.inf  # for each of the distances, where faults begin
    scattered: bool = False  # the other far rows are faults too
    spared: tuple[tuple[slice, Array], ...] = ()  # unless these columns have these values
    giants: Giants | None = None

    def __call__(self, chunk: Chunk) -> Array:
        far = np.flatnonzero(self.start.sizes(chunk, self.cut) > self.cut)
        marks = np.zeros(len(chunk), bool)
        marks[far] = np.concatenate([self._among_far(each) for each in chunk[far].pieces(dense=True)])
        return marks

    def _among_far(self, far: Chunk) -> Array:
        X, sizes, faulty = far.X, self.start.sizes(far, self.cut), np.full(len(far), self.scattered)
        for columns, values in self.spared:
            faulty &= (X[:, columns] != values).any(1)
        faulty |= np.isin(far.y, self.codes) | (self.distances(X) >= self.remote).any(1)
        for low, high in self.slips:
            faulty |= (low < sizes) & (sizes <= high)
        return faulty & ~self.giants(far) if self.giants else faulty


def find_faults(
    evidence: Evidence,
    start: Start,
    cuts: Sequence[float],
    factors: Sequence[slice],
    declared: bool,
    count_between: Callable[[Distances, Array], Array],
) -> Faults:
    """If faults are `declared`, being predicted does not clear them.

    `count_between` counts all the rows from half of each given distance up to it.
    """
    far, bulk = evidence.far, evidence.bulk
    giants = None if declared or not len(bulk) else Giants.of(bulk, far, _coded)
    far = far[~giants(far)] if giants else far
    faults = Faults(start, cuts[-1], Distances.of(bulk.X), giants=giants)
    sizes = start.sizes(far, cuts[-1])
    members = [(low < sizes) & (sizes <= high) for low, high in zip(cuts, [math.inf, *cuts])]
    faults = replace(faults, codes=np.concatenate([_codes(far.y[inside]) for inside in members]))
    uncoded = ~faults(far)
    bands = _slip_bands(sizes[uncoded], cuts[-1])
    slips = (
        (low, high) for low, high in bands if _slipped(far[uncoded & (low < sizes) & (sizes <= high)], bulk, start, low)
    )
    faults = replace(faults, slips=tuple(slips))
    evidence = replace(evidence, far=far[~faults(far)])
    if not len(evidence.far):
        return replace(faults, scattered=True)
    faults = replace(faults, remote=_remote(evidence, faults.distances, count_between))
    evidence = replace(evidence, far=far[~faults(far)])
    scattered = declared or not _predicted(evidence, start, factors)
    return replace(faults, scattered=scattered, spared=_volatile_levels(evidence, factors))


def _codes(y: Array) -> Array:
    values, counts = np.unique(y, return_counts=True)
    return np.union1d(_coded(values), values[(counts > 1) & (counts >= ONE_VALUE * len(y))])


def _coded(values: Array) -> Array:
    return values[np.array([bool(CODE.fullmatch(f"{abs(value):.12g}".replace(".", ""))) for value in values], bool)]


def _slip_bands(sizes: Array, cut: float) -> list[tuple[float, float]]:
    """All the far rows; and if they fall in clusters, as slips by two different powers do, each of those."""
    ordered = np.sort(sizes)
    edges = [cut, *np.sqrt(ordered[1:] * ordered[:-1])[ordered[1:] > LEAST_GAP_IN_A_TAIL * ordered[:-1]], math.inf]
    return list(dict.fromkeys([(cut, math.inf), *itertools.pairwise(edges)]))


def _slipped(far: Chunk, bulk: Chunk, start: Start, cut: float) -> bool:
    """Whether the rows, over some power of ten, have the residuals of the like rows that it would make far."""
    if not (k := len(far)) or not len(bulk := _like(far, bulk[start.sizes(bulk) >= 1] if start.tied else bulk)):
        return False
    fitted, usual = start.fitted(far.X), bulk.y - start.fitted(bulk.X)
    for power in POWERS:
        if k > LEAST_CLUSTER and np.ptp(far.y) / power < np.ptp(np.quantile(bulk.y, [0.4, 0.6])):
            continue  # they vary far too little, as rows that share a jump do
        wanted = np.sort(usual[start.sizes(replace(bulk, y=bulk.y * power), cut) > cut])
        if len(wanted):
            ranks = np.sort(np.searchsorted(wanted, far.y / power - fitted)) / len(wanted)
            chance = math.sqrt(1 / k + 1 / len(wanted))
            gap = np.abs(ranks - (np.arange(k) + 0.5) / k).max() + 0.5 / k
            spread = abs(np.mean((ranks - 0.5) ** 2) - 1 / 12) * math.sqrt(180)
            if gap < min(KOLMOGOROV * chance, 0.5) and spread < MOOD * chance:
                return True
    return False


def _like(far: Chunk, bulk: Chunk) -> Chunk:
    """The ordinary rows on the far rows' side, in the direction that most parts them: their own group, say."""
    if len(bulk) < LEAST_LIKE:
        return bulk
    direction = (far.X.mean(0) - bulk.X.mean(0)) / deviations(bulk.X.var(0)) ** 2
    places = bulk.X @ direction
    return bulk[places >= min(np.quantile(far.X @ direction, 0.05), np.sort(places)[-LEAST_LIKE])]


def _remote(evidence: Evidence, distances: Distances, count_between: Callable[[Distances, Array], Array]) -> Array:
    """For each distance, the least at which far rows lie beyond a stretch that no tail would leave so empty."""
    far, bulk = np.sort(distances(evidence.far.X), axis=0), np.sort(distances(evidence.bulk.X), axis=0)
    limits, beyond = np.full(far.shape[1], np.inf), np.zeros(far.shape[1])
    for j, (own, others) in enumerate(zip(far.T, bulk.T)):
        first = np.searchsorted(own, own)
        outer = evidence.far_weight * (len(own) - first)
        inner = evidence.far_weight * (first - np.searchsorted(own, own / 2))
        inner += evidence.bulk_weight * (len(others) - np.searchsorted(others, own / 2))
        graded = own > 2 * others[others > 0].min(initial=np.inf)  # an indicator has no stretch to be empty
        strength = np.where(graded & _isolated(outer, inner), excess(outer, outer + inner, TAIL), 0.0)
        if strength.max() > 0:
            limits[j], beyond[j] = own[strength.argmax()], outer[strength.argmax()]
    found = np.isfinite(limits)
    if found.any() and evidence.bulk_weight > 1:  # a sample may miss a thin tail
        limits[found] = np.where(
            _isolated(beyond[found], count_between(distances, limits)[found]), limits[found], np.inf
        )
    return limits


def _isolated(outer: Array, inner: Array) -> Array:
    """More far rows beyond a distance than other rows beyond half of it, which no tail with a mean would give."""
    return (outer > inner) & (excess(outer, outer + inner, TAIL) > ISOLATED)


def _predicted(evidence: Evidence, start: Start, factors: Sequence[slice]) -> bool:
    """Whether too many far rows lie on one side of a threshold: in a column, or in its distance from the middle."""
    X, k = np.vstack([evidence.far.X, evidence.bulk.X]), len(evidence.far)
    if not k:
        return False
    X = np.column_stack([X, *(X[:, columns].sum(1) for columns in factors)])  # each sum marks a reference level
    graded, marks = X[:, ~(two := _two_valued(X))], X[:, two]
    if start.coef.any() and len(start.coef) > 1:
        graded = np.column_stack([graded, start.fitted(X[:, : len(start.coef)])])
    graded = np.column_stack([graded, np.abs(graded - np.median(graded, axis=0))])
    weights = np.repeat([evidence.far_weight, evidence.bulk_weight], [k, len(evidence.bulk)])
    strongest = 0.0
    for columns, shares in ((graded, SHARES), (marks, (1 / k,))):
        for signed in (columns, -columns):
            ordered = np.sort(signed[:k], axis=0)
            for share in shares:
                inside = signed >= ordered[-math.ceil(share * k - 1e-9)]
                chance = np.minimum(weights @ inside / weights.sum(), 1 - 1e-9)
                strongest = max(strongest, _significant(inside[:k].sum(0), k, chance, len(evidence.bulk)))
    tests = 2 * graded.shape[1] + marks.shape[1]
    return strongest > math.log(max(tests, 1) / CHANCE)


def _significant(hits: Array, k: int, chance: Array, others: int) -> float:
    """The largest evidence, for a chance that is itself estimated from `others` rows."""
    return float(excess(hits, np.full(len(hits), k), chance).max(initial=0.0)) * others / (others + k)


def _volatile_levels(evidence: Evidence, factors: Sequence[slice]) -> tuple[tuple[slice, Array], ...]:
    """Levels with most of their rows far out. Such a group has a spread of its own: it is population."""
    far, bulk = evidence.far.X, evidence.bulk.X
    X = np.vstack([far, bulk])
    levels = [(slice(j, j + 1), end(X[:, [j]], 0)) for j in np.flatnonzero(_two_valued(X)) for end in (np.min, np.max)]
    spared = []
    for columns, values in [*levels, *((each, np.zeros(1)) for each in factors)]:
        beyond, within = (int((rows[:, columns] == values).all(1).sum()) for rows in (far, bulk))
        size = beyond + within * evidence.bulk_weight / evidence.far_weight
        if beyond - size / 2 > math.sqrt(size):
            spared.append((columns, values))
    return tuple(spared)


def _two_valued(X: Array) -> Array:
    return ~((X.min(0) < X) & (X.max(0) > X)).any(0)

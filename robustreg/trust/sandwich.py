"""The covariance of the blended fit, from each row's influence on it.

It assumes neither a linear model nor even, symmetric noise. The efficient pilots do assume those, so they narrow it
only as far as they agree with each other; otherwise it is the anchor's.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from robustreg.design import Design
from robustreg.errors import InputError
from robustreg.nets.choice import Blend
from robustreg.nets.estimate import Estimate
from robustreg.nets.frames import Frame
from robustreg.nets.pilots import Lens, Pilot, curvatures
from robustreg.numerics import TINY, Array, dots, gram
from robustreg.rows import Chunk

BUCKETS = 1_024  # clusters are dealt into this many; a union of independent clusters is still a cluster
LEAST_CLUSTERS = 5
TUNING = 0.25  # the share by which a score tuned on the rows flatters its own variance, where it gains most
CLIPPING_BIAS = 0.5  # the share of the squared gap from the anchor to least squares that counts as bias


@dataclass(frozen=True)
class Spread:
    """On the design's axes."""

    centre: Array
    covariance: Array
    freedom: float
    steadiness: float  # the degrees of freedom of the total variance: few, where a few rows carry it


@dataclass(frozen=True)
class _Influence:
    """The influence of rows on the anchor and on the blend."""

    pilots: list[Pilot]
    maps: list[Array]  # each pilot's inverse Hessian, on to the design's axes
    blend: Blend
    has_level: bool

    def __call__(self, frames: list[Frame]) -> tuple[Array, Array]:
        blend, plain = self.blend, frames[0]
        anchor = self._of(0, frames)
        mixed = sum(
            blend.weights[k] * (self._of(k, frames) if k else anchor) for k in np.flatnonzero(blend.weights).tolist()
        )
        assert isinstance(mixed, np.ndarray)
        if self.has_level:  # unclipped, since the clipped rows are those that say how unsure a skewed mean is
            anchor[:, 0] = (plain.y - plain.Z @ blend.coef) / np.sqrt(1 - plain.hat)
            centre = self._of(blend.centre_pilot, frames)[:, 0] if blend.symmetry else 0.0
            mixed[:, 0] = (1 - blend.symmetry) * anchor[:, 0] + blend.symmetry * centre
        return anchor, mixed

    def _of(self, k: int, frames: list[Frame]) -> Array:
        pilot = self.pilots[k]
        frame = frames[pilot.weighted]
        values, slopes = pilot.score.with_slopes(frame.y - frame.Z @ pilot.coef, frame.pull)
        return (frame.Z @ self.maps[k]) * (values / (1 - frame.hat * np.minimum(slopes, 1.0)))[:, None]


def spread_of(design: Design, found: Estimate, clustered: bool) -> Spread:
    fleet, blend = found.fleet, found.blend
    maps = [_inverse_hessian(pilot, fleet.frames[pilot.weighted]) for pilot in fleet.pilots]
    influence = _Influence(fleet.pilots, maps, blend, design.origin.intercept)
    freedom = max(design.effective_n - len(blend.coef), 1.0)
    if clustered:
        anchor, mixed, sizes = design.rows.fold(partial(_by_cluster, fleet.lens, influence), "Summing clusters")
        clusters = np.count_nonzero(sizes)
        if clusters < LEAST_CLUSTERS:
            raise InputError(
                f"--cluster finds only {clusters} groups, and intervals need at least {LEAST_CLUSTERS}. "
                "Use the column as a feature instead."
            )
        weights = np.full(BUCKETS, clusters / (clusters - 1) / design.n**2)
        freedom = min(freedom, max(sizes.sum() ** 2 / (sizes @ sizes) - 1, 1.0))
    else:
        (anchor, mixed), weights = influence(fleet.frames), fleet.frames[0].spread
    trust, share = blend.agreement, blend.agreement * (1 - blend.weights[0])
    trusted = anchor + trust * (mixed - anchor)
    terms = weights * dots(trusted, trusted)
    gain = max(1 - terms.sum() / (weights @ dots(anchor, anchor) + TINY), 0.0)
    covariance = gram(trusted, weights) * (1 + TUNING * gain)
    shares = terms / (terms.sum() + TINY)
    steadiness = min(
        freedom, 2 / (shares**2 @ (1 / np.broadcast_to(1 if clustered else design.counts, len(shares))) + TINY)
    )
    if 0 < share < 1:  # a pilot that only partly won may be partly biased
        covariance += (1 - share) * trust**2 / share * gram(mixed - anchor, weights)
    covariance += CLIPPING_BIAS * (1 - trust) * np.outer(blend.anchor, blend.anchor)
    centre = found.axes.least_squares + blend.anchor + trust * (blend.coef - blend.anchor)
    return Spread(centre, covariance, freedom, steadiness)


def _inverse_hessian(pilot: Pilot, frame: Frame) -> Array:
    weights = frame.mass * curvatures(frame, pilot.score, frame.y - frame.Z @ pilot.coef)[1]
    inverse = np.linalg.inv(gram(frame.Z, weights) + 1e-9 * np.eye(len(pilot.coef)))
    return inverse if frame.back is None else inverse @ frame.back.T


def _by_cluster(lens: Lens, influence: _Influence, chunk: Chunk) -> tuple[Any, ...]:
    frames, buckets = lens.frames(chunk), chunk.groups % BUCKETS
    sums = np.zeros((2, BUCKETS, frames[0].Z.shape[1]))
    for total, rows in zip(sums, influence(frames)):
        np.add.at(total, buckets, rows * frames[0].w[:, None])
    return *sums, np.bincount(buckets, frames[0].w, BUCKETS)

"""Convex sets T for the coefficients."""

from robustreg.sets.base import Ball, ConvexSet, Minimiser, SparseSet, nearest
from robustreg.sets.box import Box
from robustreg.sets.custom import CvxpySet
from robustreg.sets.ellipsoid import Ellipsoid
from robustreg.sets.free import Unconstrained
from robustreg.sets.given import set_over
from robustreg.sets.l1 import L1Ball
from robustreg.sets.simplex import Simplex

__all__ = [
    "Ball",
    "Box",
    "ConvexSet",
    "CvxpySet",
    "Ellipsoid",
    "L1Ball",
    "Minimiser",
    "Simplex",
    "SparseSet",
    "Unconstrained",
    "nearest",
    "set_over",
]

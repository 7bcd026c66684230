"""Penalties: each has a value, a proximal operator and, if it is a norm, a dual norm."""

from .base import Penalty
from .elastic_net import L1, ElasticNet, elastic_net_norm
from .grouped import Group, LatentGroup, OverlappingGroup
from .k_support import KSupport
from .matrix import MultiTask, SpectralKSupport, TraceNorm
from .tree import Tree

__all__ = [
    "L1",
    "ElasticNet",
    "Group",
    "KSupport",
    "LatentGroup",
    "MultiTask",
    "OverlappingGroup",
    "Penalty",
    "SpectralKSupport",
    "TraceNorm",
    "Tree",
    "elastic_net_norm",
]

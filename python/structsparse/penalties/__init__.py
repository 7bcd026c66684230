"""Penalties: each has a value, a proximal operator and, if it is a norm, a dual norm."""

from .base import Penalty
from .elastic_net import L1, ElasticNet, elastic_net_norm
from .k_support import KSupport

__all__ = ["L1", "ElasticNet", "KSupport", "Penalty", "elastic_net_norm"]

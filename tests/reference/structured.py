"""Group and tree proxes, one group at a time. Each takes one vector per row."""

import numpy as np


def subtrees(parents, nodes=None):
    """For each node, the features on it and on its descendants."""
    groups = [[] for _ in parents]
    for feature, node in enumerate(range(len(parents)) if nodes is None else nodes):
        while node >= 0:
            groups[node].append(feature)
            node = parents[node]
    return [np.array(group, int) for group in groups]


def prox_norm(v, step, norm):
    if norm == "l2":
        length = np.linalg.norm(v, axis=-1, keepdims=True)
        return v * np.maximum(1 - step / np.maximum(length, 1e-300), 0)
    totals = np.sort(np.abs(v), axis=-1)[..., ::-1].cumsum(axis=-1)
    level = ((totals - step) / np.arange(1, v.shape[-1] + 1)).max(axis=-1, keepdims=True).clip(0)
    return v.clip(-level, level)


def prox_nested(v, groups, step, norm):
    """Exact when any two groups are nested or disjoint."""
    x = v.copy()
    for group in sorted(groups, key=len):
        x[..., group] = prox_norm(x[..., group], step, norm)
    return x


def prox_overlapping(v, groups, step, norm, accuracy=1e-8):
    """By block ascent in the dual."""
    x, duals = v.copy(), [np.zeros_like(v[..., group]) for group in groups]
    while True:
        before = x.copy()
        for group, dual in zip(groups, duals, strict=True):
            dual += x[..., group]
            x[..., group] = prox_norm(dual, step, norm)
            dual -= x[..., group]
        if np.abs(x - before).max() <= accuracy:
            return x


def prox_latent(v, groups, step, accuracy=1e-8):
    """By block descent on the groups' own parts."""
    x, parts = np.zeros_like(v), [np.zeros_like(v[..., group]) for group in groups]
    while True:
        before = x.copy()
        for group, part in zip(groups, parts, strict=True):
            x[..., group] -= part
            part[...] = prox_norm(v[..., group] - x[..., group], step, "l2")
            x[..., group] += part
        if np.abs(x - before).max() <= accuracy:
            return x

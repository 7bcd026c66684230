import numpy as np


def elastic_net(w, l1_ratio):
    return l1_ratio * np.abs(w).sum(axis=-1) + (1 - l1_ratio) / 2 * (w**2).sum(axis=-1)


def prox_elastic_net(v, l1_ratio, step):
    return np.sign(v) * np.maximum(np.abs(v) - step * l1_ratio, 0) / (1 + step * (1 - l1_ratio))

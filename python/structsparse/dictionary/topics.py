"""`TopicTree`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.preprocessing import normalize
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data

from .._checks import integer, real
from .._estimator import draw_seed, fitting
from .._limits import check_limit, check_memory
from .._soundness import check_sound, check_unmasked
from .._typing import Floats, MatrixLike
from ..groups import balanced_tree
from ..penalties import Tree
from .coding import default_alpha
from .learner import as_atoms
from .learning import MAX_ATOMS, DictionaryLearning
from .signals import Signals


@dataclass(eq=False, repr=False)
class TopicTree(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """A tree of topics, from general at the root to particular at the leaves.

    It is `DictionaryLearning` on each document's word frequencies, with non-negative codes under
    the ℓ∞ tree norm, and topics that are non-negative and sum to at most 1 (Jenatton, Mairal,
    Obozinski and Bach 2011). The frequencies are scaled to unit length, or short documents would
    take the leaves for themselves. A smaller alpha gives a looser tree and codes that tell more.

    Parameters
    ----------
    branching : sequence of int, default=(4, 2)
        The children of each node, level by level.
    alpha : float, default=None
        By default that of `DictionaryLearning`, on the first topics.
    max_iter : int, default=100
    random_state : int or None, default=0
    verbose : bool, default=False

    Attributes
    ----------
    components_ : array of shape (n_topics, n_words)
    parents_ : array of shape (n_topics,)
        −1 at the root, which is topic 0.
    alpha_, n_iter_
    """

    branching: Sequence[int] = (4, 2)
    alpha: float | None = None
    max_iter: int = 100
    random_state: Any = 0
    verbose: bool = False

    def fit(self, X: MatrixLike, y: object = None) -> Self:
        """X holds word counts, with a document in each row."""
        with fitting(self) as draft:
            frequencies = draft._frequencies(X, fitting=True)
            draft.parents_ = balanced_tree(self.branching)
            count = check_limit("The topics that branching gives", len(draft.parents_), MAX_ATOMS)
            check_memory("the topics", 4, count, frequencies.shape[1])
            penalty = Tree(draft.parents_, "linf", positive=True)
            first = _first_topics(frequencies, draft.parents_, draw_seed(self.random_state))
            alpha = (
                default_alpha(penalty, Signals(frequencies), first)
                if self.alpha is None
                else real("alpha", self.alpha)
            )
            draft._model = DictionaryLearning(
                len(first),
                penalty,
                alpha,
                "nonnegative-l1",
                None,
                self.max_iter,
                dict_init=first,
                verbose=self.verbose,
            ).fit(frequencies)
            draft._model.set_output(transform="default")
            draft.components_, draft.alpha_, draft.n_iter_ = (
                draft._model.components_,
                alpha,
                draft._model.n_iter_,
            )
        return self

    def transform(self, X: MatrixLike) -> Floats:
        """Each document's weight on each topic. An empty document has none."""
        check_is_fitted(self)
        return np.asarray(self._model.transform(self._frequencies(X, fitting=False)))

    def top_words(
        self, vocabulary: ArrayLike | dict[Any, int] | None = None, n_words: int = 8
    ) -> list[list[Any]]:
        """Each topic's heaviest words.

        `vocabulary` lists the words, or maps them to columns as a vectoriser's `vocabulary_` does.
        By default they are a DataFrame's column names, or the columns' numbers.
        """
        check_is_fitted(self)
        if isinstance(vocabulary, dict):
            vocabulary = sorted(vocabulary, key=vocabulary.__getitem__)
        default = getattr(self, "feature_names_in_", range(self.n_features_in_))
        words = np.asarray(default if vocabulary is None else vocabulary)
        if words.shape != (self.n_features_in_,):
            raise ValueError(
                f"vocabulary has shape {words.shape}, but X had {self.n_features_in_} words"
            )
        orders = np.argsort(-self.components_, axis=1, kind="stable")[
            :, : integer("n_words", n_words)
        ]
        return [
            words[order[topic[order] > 0]].tolist()
            for topic, order in zip(self.components_, orders, strict=True)
        ]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = True
        return tags

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def _frequencies(self, X: MatrixLike, fitting: bool) -> Any:
        check_sound("X", X)
        check_unmasked(X)
        counts = sparse.csr_array(
            validate_data(self, X, reset=fitting, accept_sparse="csr", dtype=float), copy=True
        )
        counts.sum_duplicates()
        check_non_negative(counts, "TopicTree")
        return normalize(normalize(counts, "max", copy=False), copy=False)  # squares may overflow


def _first_topics(frequencies: Any, parents: Any, seed: int) -> Floats:
    """Each node clusters its documents among its children, which start at what sets them apart."""
    leaf_of = np.zeros(frequencies.shape[0], int)
    means = np.tile(frequencies.mean(axis=0), (len(parents), 1))
    for node in range(len(parents)):
        children, rows = np.flatnonzero(parents == node), np.flatnonzero(leaf_of == node)
        if rows.size:
            means[node] = frequencies[rows].mean(axis=0)
        if children.size and rows.size:
            clusters = DictionaryLearning(
                len(children), batch_size=None, max_iter=10, random_state=seed, n_nonzero=1
            )
            leaf_of[rows] = children[
                np.abs(
                    clusters.set_output(transform="default").fit_transform(frequencies[rows])
                ).argmax(axis=1)
            ]
    return as_atoms(means - 0.8 * means[parents] * (parents >= 0)[:, None], "nonnegative-l1")

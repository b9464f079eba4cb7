"""Random forests as plain arrays, so that a saved one is no pickle.

The nodes of all trees are numbered through. The arrays, whose names are saved, are `roots` of
(forests, trees), and for each node its two `children` (-1 in a leaf), the `feature` and the
`threshold` of its split, and the `share` of its training words that were misread.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import RandomForestClassifier

from gazelens.arrays import Floats

Arrays = dict[str, NDArray[Any]]
_ROWS_AT_ONCE = 4000


def grow(x: Floats, y: Floats, forests: int, trees: int, seed: int) -> Arrays:
    """So many forests of so many trees each, from (rows, features) and labels of 0 or 1."""
    # Trees are independent, so one large forest is cut into the small ones.
    fitted = RandomForestClassifier(forests * trees, random_state=seed).fit(x, y)
    grown = [estimator.tree_ for estimator in fitted.estimators_]
    roots = np.cumsum([0, *(tree.node_count for tree in grown[:-1])])
    children = []
    for tree, root in zip(grown, roots, strict=True):
        in_tree = np.column_stack([tree.children_left, tree.children_right])
        children.append(np.where(in_tree < 0, -1, in_tree + root))
    return {
        "roots": roots.reshape(forests, trees),
        "children": np.concatenate(children).astype(np.int32),
        "feature": np.concatenate([tree.feature for tree in grown]).astype(np.int32),
        "threshold": np.concatenate([tree.threshold for tree in grown]),
        "share": np.concatenate([tree.value[:, 0] @ fitted.classes_ for tree in grown]),
    }


def probabilities(forests: Arrays, x: Floats) -> Floats:
    """(forests, rows): each forest's probability of the label 1, from (rows, features)."""
    roots, children = forests["roots"], forests["children"]
    chunks = []
    for start in range(0, len(x), _ROWS_AT_ONCE):
        rows = x[start : start + _ROWS_AT_ONCE].astype(np.float32)  # as scikit-learn compares
        # Every pair of a tree and a row descends one level at a time, until it is at a leaf.
        node = np.repeat(roots.ravel(), len(rows))
        row = np.tile(np.arange(len(rows)), roots.size)
        descending = np.flatnonzero(children[node, 0] >= 0)
        while len(descending):
            split = node[descending]
            values = rows[row[descending], forests["feature"][split]]
            goes_right = values > forests["threshold"][split]
            node[descending] = children[split, goes_right.astype(int)]
            descending = descending[children[node[descending], 0] >= 0]
        chunks.append(forests["share"][node].reshape(*roots.shape, -1).mean(axis=1))
    return np.hstack(chunks)

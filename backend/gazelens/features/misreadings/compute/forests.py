"""Random forests as plain arrays, so that a saved one is no pickle."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import RandomForestClassifier

from gazelens.arrays import Floats

Arrays = dict[str, NDArray[Any]]
_ROWS_AT_ONCE = 4000


def grow(x: Floats, y: Floats, forests: int, trees: int, seed: int) -> Arrays:
    """Trees are independent, so one large forest is cut into the small ones."""
    fitted = RandomForestClassifier(forests * trees, random_state=seed).fit(x, y)
    grown = [each.tree_ for each in fitted.estimators_]
    roots = np.cumsum([0, *(tree.node_count for tree in grown[:-1])])
    children = [np.column_stack([tree.children_left, tree.children_right]) for tree in grown]
    return {
        "roots": roots.reshape(forests, trees),
        "children": np.concatenate(
            [np.where(own < 0, -1, own + root) for own, root in zip(children, roots, strict=True)]
        ).astype(np.int32),
        "feature": np.concatenate([tree.feature for tree in grown]).astype(np.int32),
        "threshold": np.concatenate([tree.threshold for tree in grown]),
        "share": np.concatenate([tree.value[:, 0] @ fitted.classes_ for tree in grown]),
    }


def probabilities(forests: Arrays, x: Floats) -> Floats:
    """(forests, rows)."""
    roots, children, parts = forests["roots"], forests["children"], []
    for start in range(0, len(x), _ROWS_AT_ONCE):
        rows = x[start : start + _ROWS_AT_ONCE].astype(np.float32)  # as scikit-learn compares
        node, row = np.repeat(roots.ravel(), len(rows)), np.tile(np.arange(len(rows)), roots.size)
        going = np.arange(len(node))
        while len(going := going[children[node[going], 0] >= 0]):
            at = node[going]
            is_right = rows[row[going], forests["feature"][at]] > forests["threshold"][at]
            node[going] = children[at, is_right.astype(int)]
        parts.append(forests["share"][node].reshape(*roots.shape, -1).mean(axis=1))
    return np.hstack(parts)

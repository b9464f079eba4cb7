"""The array types that every layer passes around, and division that may be undefined."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]  # NaN means missing
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
Spans = Ints  # (n, 2): start and end in characters, the end exclusive


def divide(numerator: Floats, denominator: Floats | Ints) -> Floats:
    """Divide elementwise, with broadcasting. The quotient is NaN where the denominator is 0."""
    shape = np.broadcast_shapes(np.shape(numerator), np.shape(denominator))
    result: Floats = np.divide(
        numerator, denominator, out=np.full(shape, np.nan), where=denominator != 0
    )
    return result

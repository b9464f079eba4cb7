"""A linear mixed model with crossed random effects of readers and items, by maximum likelihood.

It is lme4's `y ~ x + (1 | item) + (1 | reader) + (0 + slope | reader)`, fitted by the profiled
deviance of Bates, Mächler, Bolker and Walker (2015). Items are many, but their block of the
equations is diagonal. Eliminated first, it leaves a problem as small as the readers.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from gazelens.arrays import Floats, Ints
from gazelens.stats.corrections import ALPHA
from gazelens.stats.minimum import MIN_UNITS
from gazelens.stats.systems import Interval

INTERCEPT = "intercept"


@dataclass(frozen=True)
class Fit:
    """The fixed effects by name, with the intercept, and the variance components."""

    coefficients: dict[str, float]
    standard_errors: dict[str, float]
    deviance: float  # -2 log-likelihood
    standard_deviations: dict[str, float]  # of residual, item, reader and slope


class MixedModel:
    """Holds the cross-products, so that a fit of any of the predictors costs next to nothing.

    Every array is (observations,), without NaN. `slope` names the predictor whose effect varies
    by reader.
    """

    def __init__(
        self,
        response: Floats,
        predictors: Mapping[str, Floats],
        item: Ints,
        reader: Ints,
        slope: str,
    ) -> None:
        from scipy import sparse  # slow to import

        def indicators(levels: Ints) -> sparse.csr_array:
            column = np.unique(levels, return_inverse=True)[1]
            return sparse.csr_array((np.ones(len(column)), (np.arange(len(column)), column)))

        self.names, self.size = [INTERCEPT, *predictors], len(response)
        self._slope, self._slope_sd = slope, float(predictors[slope].std())
        by_reader, by_item = indicators(reader), indicators(item)
        self._n_readers = by_reader.shape[1]
        # The columns are readers' intercepts, readers' slopes, fixed effects and the response.
        reader_slopes = by_reader * (predictors[slope] / self._slope_sd)[:, None]
        fixed_and_response = np.column_stack([np.ones(self.size), *predictors.values(), response])
        design = sparse.hstack([by_reader, reader_slopes, fixed_and_response], format="csr")
        self._products = (design.T @ design).toarray()
        item_sums, item_sizes = (by_item.T @ design).tocsr(), by_item.sum(axis=0)
        # Items with equally many observations shrink alike, so their products are summed.
        self._item_sizes, self._items_of_size = np.unique(item_sizes, return_counts=True)
        sums_by_size = (item_sums[item_sizes == size] for size in self._item_sizes)
        self._item_products = np.array([(sums.T @ sums).toarray() for sums in sums_by_size])

    def fit(self, names: Sequence[str]) -> Fit:
        """The model with these predictors and an intercept. The random effects stay the same."""
        from scipy.linalg import solve_triangular
        from scipy.optimize import minimize

        names, n_random = [INTERCEPT, *names], 2 * self._n_readers
        columns = [*range(n_random), *(n_random + self.names.index(name) for name in names), -1]
        products = self._products[np.ix_(columns, columns)]
        item_products = self._item_products[:, columns][:, :, columns]

        def deviance_at(theta: Floats) -> float:
            return self._profile(theta, products, item_products)[1]

        start = np.full(3, 0.4)
        simplex = np.vstack([start, start - 0.25 * np.eye(len(start))])
        options = {"xatol": 1e-4, "fatol": 1e-5, "initial_simplex": simplex, "maxiter": 2000}
        theta = minimize(deviance_at, start, method="Nelder-Mead", options=options).x
        cholesky, deviance = self._profile(theta, products, item_products)

        residual_sd = float(cholesky[-1, -1]) / math.sqrt(self.size)
        fixed = slice(n_random, -1)
        inverse = solve_triangular(cholesky[fixed, fixed], np.eye(len(names)), lower=True)
        coefficients = inverse.T @ cholesky[-1, fixed]
        standard_errors = residual_sd * np.linalg.norm(inverse, axis=0)
        sds = residual_sd * np.abs([1, *theta]) / [1, 1, 1, self._slope_sd]
        return Fit(
            dict(zip(names, coefficients.tolist(), strict=True)),
            dict(zip(names, standard_errors.tolist(), strict=True)),
            deviance,
            dict(zip(("residual", "item", "reader", "slope"), sds.tolist(), strict=True)),
        )

    def _profile(
        self, theta: Floats, products: Floats, item_products: Floats
    ) -> tuple[Floats, float]:
        """The lower Cholesky factor of the penalised least squares, and the profiled deviance.

        `theta` has the standard deviations of item, reader and slope over the residual's.
        """
        n_random = 2 * self._n_readers
        item_variance = theta[0] ** 2
        shrinkage = item_variance / (1 + item_variance * self._item_sizes)
        schur_complement = products - np.tensordot(shrinkage, item_products, 1)
        scale = np.append(np.repeat(theta[1:], self._n_readers), np.ones(len(products) - n_random))
        penalised = schur_complement * np.outer(scale, scale)
        penalised[np.arange(n_random), np.arange(n_random)] += 1
        cholesky = np.linalg.cholesky(penalised)
        log_determinant = self._items_of_size @ np.log1p(item_variance * self._item_sizes)
        log_determinant += 2 * np.log(cholesky.diagonal()[:n_random]).sum()
        penalised_rss = cholesky[-1, -1] ** 2
        residual_term = self.size * (1 + math.log(2 * math.pi * penalised_rss / self.size))
        return cholesky, float(log_determinant + residual_term)

    def effect(self, fit: Fit) -> Interval:
        """The t interval and test of the predictor that has the random slope.

        The other predictors' standard errors hold for these readers only, so they get no test.
        """
        from scipy.special import stdtr, stdtrit

        estimate, standard_error = fit.coefficients[self._slope], fit.standard_errors[self._slope]
        if self._n_readers < MIN_UNITS:
            return Interval(estimate, math.nan, math.nan, math.nan)
        # A slope's variance is known only from the readers, and large-sample tests overlook that.
        # Maximum likelihood also divides that variance by the readers, not by one fewer.
        df = self._n_readers - 1
        standard_error *= math.sqrt(self._n_readers / df)
        margin_of_error = -float(stdtrit(df, ALPHA / 2)) * standard_error
        p = 2 * float(stdtr(df, -abs(estimate / standard_error)))
        return Interval(estimate, estimate - margin_of_error, estimate + margin_of_error, p)


def linearly_independent(predictors: Mapping[str, Floats]) -> list[str]:
    """The predictors that vary and are no linear combination of earlier ones, by Gram-Schmidt."""
    basis: list[Floats] = []
    names = []
    for name, values in predictors.items():
        residual = values - values.mean()
        for vector in basis:
            residual = residual - (residual @ vector) * vector
        norm = np.linalg.norm(residual)
        if norm > 1e-6 * np.linalg.norm(values):
            basis.append(residual / norm)
            names.append(name)
    return names

"""The mixed model of reading times beside lme4, on one of your corpora.

    python benchmarks/mixed_model.py CORPUS

It needs Rscript with lme4, and a corpus on which `gazelens run integration-cost` has run.
"""

import argparse
import csv
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

from gazelens.features.reading_times.view import reading_times
from gazelens.saliency.maps import Maps, open_corpus
from gazelens.saliency.tokens import load_tokens
from gazelens.settings import Settings
from gazelens.stats.mixed import MixedModel
from gazelens.store.database import Store

SCRIPT = """
suppressMessages(library(lme4)); d <- read.csv(commandArgs(TRUE)[1])
f <- reformulate(c(names(d)[-(1:3)], "(1|word)", "(1|reader)", "(0+cost|reader)"), "time")
s <- system.time(m <- lmer(f, d, REML = FALSE)); t <- coef(summary(m))
cat(sprintf("%.10g", c(s[[1]], deviance(m), t[, 1], t[, 2])))
"""


def main() -> None:
    """Prints the time, deviance, coefficients and standard errors of both."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    with Store(Settings()).read() as session:
        maps = Maps(session, open_corpus(session, parser.parse_args().corpus))
        times = reading_times(maps, load_tokens(maps, tagged=True).tokens, None, "dependent", [])
    columns = times.covariates | {"cost": times.cost}
    known = ~np.isnan(list(columns.values())).any(axis=0)
    columns = {name: values[known] - values[known].mean() for name, values in columns.items()}
    keys = {"time": times.time[known], "word": times.word[known], "reader": times.reader[known]}
    began = time.process_time()
    model = MixedModel(times.time[known], columns, times.word[known], times.reader[known], "cost")
    fit = model.fit(list(columns))
    seconds = time.process_time() - began
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "times.csv"
        with path.open("w", newline="") as file:
            table = keys | columns
            csv.writer(file).writerows([table, *np.column_stack(list(table.values())).tolist()])
        printed = subprocess.check_output(["Rscript", "-e", SCRIPT.replace("\n", ";")[1:], path])
    lme4_seconds, deviance, *estimates = map(float, printed.split())
    print(f"{known.sum():,} first passes; {seconds:.2f} s against lme4's {lme4_seconds:.2f} s")
    print(f"{'deviance':22}{fit.deviance:12.3f}{deviance:12.3f}")
    coefficients, standard_errors = np.reshape(estimates, (2, -1))
    for name, coefficient, error in zip(
        fit.coefficients, coefficients, standard_errors, strict=True
    ):
        print(
            f"{name:22}{fit.coefficients[name]:12.4f}{coefficient:12.4f}"
            f"   standard error {fit.standard_errors[name]:.4f} {error:.4f}"
        )


if __name__ == "__main__":
    main()

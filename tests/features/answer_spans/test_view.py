"""The table of saliency inside and outside the answer, against the exported values."""

import numpy as np
import pytest

from tests.saliency.made_up_runs import add_run, exported, view
from tests.saliency.made_up_runs import web as web  # the fixture
from tests.stats.oracles import widened_t_p


def test_the_answer_span_s_table(web):
    run = add_run(
        web, lambda lengths: np.where(np.arange(len(lengths)) == 2, 11.0, 2.0) + lengths / 9
    )
    add_run(web, lambda lengths: np.full(len(lengths), 0.1), "smoothgrad")
    result = view(web, "span")
    gaze, model, flat, length = result["tables"]["spans"]
    min_max = view(web, "span", scaling="thesis")["tables"]["spans"]
    as_they_are = [(row, lambda _: 0) for row in (gaze, model, length, min_max[0])]
    for row, lowest in (*as_they_are, (min_max[1], np.min), (min_max[3], np.min)):
        shares = [(v - lowest(v)) / (v - lowest(v)).sum() for v in exported(web, row["source"])[:7]]
        inside = np.array([share[2:4].mean() for share in shares])
        outside = np.array([np.delete(share, [2, 3]).mean() for share in shares])
        expected = (inside.mean(), outside.mean(), widened_t_p(inside - outside), 7)
        assert (row["inside"], row["outside"], row["p"], row["items"]) == pytest.approx(expected)
        assert row["left_out_because"] == "no answer span is marked (1)"
    assert (model["source"], model["p_holm"]) == (run, pytest.approx(4 * model["p"]))
    assert (flat["difference"], flat["p"]) == (0, 1)
    assert "“Gradient” is higher" in result["finding"]

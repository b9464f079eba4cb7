"""The grid of layers and heads, against SciPy on the exported values."""

import numpy as np
import pytest

from tests.saliency.made_up_runs import API, add_run, noisy, spearmans, view
from tests.saliency.made_up_runs import web as web  # the fixture


def test_every_head_s_cell_is_that_head_s_map(web):
    rng = np.random.default_rng(0)
    noise = np.array([[40, 30, 20], [1, 50, 60]])[..., None]
    run = add_run(
        web,
        lambda lengths: lengths + noise * rng.random((2, 3, len(lengths))),
        "attention-heads",
        layers=2,
        heads=3,
    )
    small = add_run(web, lambda lengths: lengths[None], "attention", layers=1)
    answer = view(web, "heads", run=add_run(web, noisy(1)))  # a run without layers gives way
    cells = answer["tables"]["heads"]
    assert [cell["source"] for cell in cells[2:4]] == [f"{run},layer=1,head=3", f"{run},layer=1"]
    for cell in cells:
        assert cell["mean"] == pytest.approx(spearmans(web, cell["source"]).mean())
    assert "layer 2, head 1 is closest" in answer["finding"]
    assert "picked as the best" in answer["finding"]
    held_out, unseen = answer["tables"]["held_out"][0], np.random.default_rng(0).permutation(8)[4:]
    assert held_out["mean"] == pytest.approx(spearmans(web, held_out["source"])[unseen].mean())

    shared = view(web, "overview", layer=2, head=1)
    titles = {row["source"]: row["title"] for row in shared["tables"]["scores"]}
    assert titles[f"{run},layer=2,head=1"] == "Attention by head, layer 2, head 1"
    assert titles[small] == "Attention, layer 1" and "keep their own" in shared["warnings"][-1]
    for wrong in (f"{run},head=4", f"{run},head=0", f"{small},head=1"):
        assert "no head" in web.get(f"{API}/export", params={"source": wrong}).json()["detail"]

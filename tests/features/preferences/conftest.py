import pytest

from gazelens.features.preferences.params import PreferenceTuning
from gazelens.settings import Settings
from gazelens.store.database import Store
from gazelens.store.jobs.results import find_result
from tests import made_up
from tests.features.preferences import planted
from tests.support import add_corpus, run_job


def tables_of(store, job):
    with store.read() as session:
        return find_result(session, job.id).tables


@pytest.fixture(scope="package")
def tiny(tmp_path_factory):
    """Models, by the option that names them."""
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    folder = tmp_path_factory.mktemp
    return {
        "base": planted.save_language_model(folder("base")),
        "judge": planted.save_judge(folder("judge")),
        "encoder": made_up.save_model(folder("encoder"), "Model", intermediate_size=32, **sizes),
    }


@pytest.fixture(scope="package")
def lab(tmp_path_factory):
    """Shared by all of these tests, which only add to it."""
    store = Store(Settings(home=tmp_path_factory.mktemp("preferences") / "home"))
    add_corpus(store, "plain", planted.plain_reviews())
    add_corpus(store, "two-faced", planted.two_faced_reviews())
    add_corpus(store, "openings", planted.openings())
    add_corpus(store, "story", made_up.story())
    yield store
    store.engine.dispose()


@pytest.fixture(scope="package")
def tuning(tiny):
    defaults = {"corpus": "plain", "data": ["openings"], "criterion": ["random", "ground-truth"]}
    defaults |= {"learning_rate": 0.01, "epochs": 2, "beta": 0.3}
    return lambda **changes: PreferenceTuning(**defaults | tiny | changes)


@pytest.fixture(scope="package")
def tuned(lab, tuning):
    return run_job(lab, tuning())

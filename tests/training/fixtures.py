import pytest

from tests import made_up
from tests.support import add_corpus
from tests.training.made_up_tasks import made_up_task

SIZES = {"hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 2}
SIZES |= {"intermediate_size": 32, "initializer_range": 0.1}


@pytest.fixture(scope="session")
def base(tmp_path_factory):
    """A Transformer with no head."""
    return made_up.save_model(tmp_path_factory.mktemp("base"), "Model", **SIZES)


@pytest.fixture
def training_store(store):
    add_corpus(store, "moods", made_up_task("classification"))
    return store

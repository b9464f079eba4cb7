from tests.training.fixtures import base, training_store  # noqa: F401

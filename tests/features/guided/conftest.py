from tests.training.fixtures import base, school  # noqa: F401

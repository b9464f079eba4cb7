from tests.features.writing.conftest import site, written, written_home  # noqa: F401

import pytest

from gazelens.attribution.models.defaults import QUESTION_MODEL, SENTIMENT_MODEL
from tests import made_up


@pytest.fixture(params=["classification", "span"])
def tiny(request, classifier, span_model):
    """A tiny model and items for it."""
    if request.param == "span":
        return span_model, made_up.story().items
    return classifier, made_up.reviews().items


@pytest.fixture(params=["tiny classifier", "tiny span", "real classifier", "real span"])
def case(request, classifier, span_model, from_hub):
    """A model and one item for it."""
    size, task = request.param.split()
    if task == "span":
        return span_model if size == "tiny" else from_hub(QUESTION_MODEL), made_up.story().items[1]
    return classifier if size == "tiny" else from_hub(SENTIMENT_MODEL), made_up.reviews().items[0]

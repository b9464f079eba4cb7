"""What is offered and refused on a corpus without labels of misreadings."""

from tests.web.test_forms import preflight


def test_the_forms_say_what_is_missing(client):
    assert "Predict misreadings" in client.get("/corpora/reviews/train").text
    assert "no labels of misread words" in preflight(client, "misreadings")["problem"]
    assert (
        "There is none to choose yet" in client.get("/launch/misreading-risk?corpus=reviews").text
    )

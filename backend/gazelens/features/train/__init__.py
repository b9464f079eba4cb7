"""Train a model for a corpus's task, on other texts."""

from gazelens.features.train import page, params
from gazelens.jobs.kind import JobKind
from gazelens.papers import READING_STUDY
from gazelens.registry import Feature, Offer, Tab
from gazelens.saliency.needs import TEXTS
from gazelens.ui.navigation import OTHER_MODELS

FEATURE = Feature(
    jobs=[
        JobKind(
            "Train a model",
            "Train an LSTM, a CNN or a Transformer for a corpus's task, on texts that are not in "
            "it.",
            params.Train,
            run="train",
            paper=READING_STUDY,
            form=page.train_form,
            page=page.training_page,
        ),
    ],
    tabs=[
        Tab(
            "train",
            "Train",
            "Train",
            asks="What can a model learn here?",
            needs=[TEXTS],
            introduction="Train a model for this corpus's task, or let its gaze teach one. Every "
            "trained model is listed under “Models”.",
        ),
    ],
    offers=[Offer("train", OTHER_MODELS, [params.Train])],
)

"""Classifiers whose attention gaze guides (Barrett 2018, chapter 9)."""

from gazelens.features.guided import page, params
from gazelens.features.train.page import offer_training_data
from gazelens.jobs.kind import JobKind
from gazelens.papers import GAZE_AND_LANGUAGE
from gazelens.registry import Feature, Offer
from gazelens.saliency.needs import GAZE
from gazelens.ui.navigation import GAZE_AS_TEACHER

FEATURE = Feature(
    jobs=[
        JobKind(
            "Guide attention with gaze",
            "Train classifiers whose attention also learns from gaze on other texts, and compare "
            "them with no guidance and with guidance by word frequency.",
            params.GuidedAttention,
            run="train",
            paper=GAZE_AND_LANGUAGE,
            form=offer_training_data,
            page=page.guided_page,
        ),
    ],
    offers=[Offer("train", GAZE_AS_TEACHER, [params.GuidedAttention], [GAZE])],
)

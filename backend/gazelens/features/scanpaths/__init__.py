"""Synthetic readers: learn scanpaths, and read new texts (Deng et al. 2023)."""

from gazelens.features.scanpaths import page, params
from gazelens.jobs.kind import JobKind
from gazelens.registry import Feature, Offer
from gazelens.saliency.needs import Need, has_fixations, upload
from gazelens.ui.navigation import MODELS_OF_READERS

_PAPER = "Deng et al. 2023"
_FIXATIONS = Need("fixations in their order", has_fixations, [upload("Add a fixation report")])
FEATURE = Feature(
    jobs=[
        JobKind(
            "Learn scanpaths",
            "Train Eyettention to predict which word a reader fixates next, and test it on texts "
            "that it never saw. It can then read any corpus as simulated readers.",
            params.ScanpathModel,
            run="learn_scanpaths",
            paper=_PAPER,
            page=page.model_page,
        ),
        JobKind(
            "Simulate readers",
            "A model of scanpaths reads a corpus's texts. Its readers go into a new corpus, marked "
            "as simulated, with fixations in order and no durations.",
            params.Simulate,
            run="simulate",
            paper=_PAPER,
            form=page.offer_scanpath_models,
            page=page.simulation_page,
        ),
    ],
    offers=[
        Offer("train", MODELS_OF_READERS, [params.ScanpathModel], [_FIXATIONS]),
        Offer("train", MODELS_OF_READERS, [params.Simulate]),
    ],
)

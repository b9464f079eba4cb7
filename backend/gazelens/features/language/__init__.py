"""What gaze knows about language (Barrett 2018, chapters 3 to 8)."""

from functools import partial

from gazelens.features.language import page, params
from gazelens.features.language.page import form
from gazelens.jobs.kind import JobKind
from gazelens.papers import GAZE_AND_LANGUAGE
from gazelens.registry import Feature, Offer, Tab
from gazelens.saliency.needs import GAZE

_experiment = partial(
    JobKind,
    paper=GAZE_AND_LANGUAGE,
    form=form.experiment_form,
    page=page.experiment_page,
    template="features/language/result.html",
)
FEATURE = Feature(
    jobs=[
        _experiment(
            "Tell parts of speech apart",
            "Which pairs of parts of speech gaze tells apart, and by which of its features.",
            params.PosDiscrimination,
            run="discriminate",
        ),
        _experiment(
            "Tell grammatical functions apart",
            "Which pairs of grammatical functions, such as subject and object, gaze tells apart.",
            params.FunctionDiscrimination,
            run="discriminate",
        ),
        _experiment(
            "Tag with gaze",
            "Train a perceptron tagger on a few sentences, with and without gaze.",
            params.PerceptronTagger,
            run="run_tagger",
        ),
        _experiment(
            "Parse with gaze",
            "Train a dependency parser on a few sentences, with and without gaze.",
            params.DependencyParser,
            run="run_parser",
        ),
        _experiment(
            "Induce tags with gaze",
            "Train a hidden Markov model on untagged text and a dictionary, with and without gaze.",
            params.HmmTagger,
            run="induce_tags",
        ),
        _experiment(
            "Transfer across languages",
            "Train a tagger with one language's gaze, and test it on another language.",
            params.LanguageTransfer,
            run="transfer_tags",
        ),
        _experiment(
            "Combine signals",
            "Join gaze with typing, speech or word vectors, and induce tags or chunks with them.",
            params.CombineSignals,
            run="combine_signals",
        ),
    ],
    tabs=[
        Tab(
            "language",
            "Reading",
            "What gaze knows about language",
            asks="Does gaze tell parts of speech apart, and help to tag or parse?",
            needs=[GAZE],
        ),
    ],
    offers=[
        Offer(
            "language",
            "Are some kinds of word read differently?",
            [params.PosDiscrimination, params.FunctionDiscrimination],
        ),
        Offer(
            "language",
            "Does gaze help a tagger or a parser?",
            [
                params.PerceptronTagger,
                params.DependencyParser,
                params.HmmTagger,
                params.LanguageTransfer,
                params.CombineSignals,
            ],
        ),
    ],
)

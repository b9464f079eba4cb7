"""What the two jobs store: their checkpoints, their results, and a trained model's note."""

from typing_extensions import TypedDict

from gazelens.features.scanpaths.compute.examples import SplitRow
from gazelens.features.scanpaths.compute.realism import LikenessRow, RateRow, RealismTables
from gazelens.tables import FindingRow, Statistic, WarningRow
from gazelens.training.curve import CurvePoint

PLAN, CURVE, DONE = "plan", "curve", "done"  # keys of checkpoints
MODEL_TITLES = {
    "eyettention": "Eyettention",
    "lengths": "Saccade lengths alone",
    "habits": "Saccade lengths, given the last saccade and the words left",
}


class DataSettings(TypedDict):
    """What a model is trained on."""

    digest: str  # of the texts and scanpaths in each split
    corpus: str
    gaze_marks: str  # why its gaze is not simply people's, such as being simulated; or empty
    language: str
    preset: str
    seed: int


class ModelSettings(TypedDict):
    """How it is trained: fields of its `Recipe` and `Sizes`, the baselines, and the encoder."""

    learning_rate: float
    batch: int
    epochs: int
    patience: int
    word_layers: int
    word_size: int
    fixation_layers: int
    fixation_size: int
    head: list[int]
    longest_jump: int
    input_dropout: float
    dropout: float
    dev_lengths: float  # that baseline's bits a move on the development texts
    dev_habits: float
    started_from: str
    started_from_revision: str


class TrainingPlan(DataSettings, ModelSettings):
    """The checkpoint `PLAN` of `scanpath-model`."""

    counts: list[SplitRow]


class TrainingSummary(DataSettings, ModelSettings):
    """The settings, and how the training went."""

    model: str  # its name, as models/NAME
    reach: int  # a text of more words is read a passage at a time
    simulated_readers: int  # of each test text
    best_epoch: float
    stopped_early: bool
    parameters: int  # that were trained
    device: str
    dtype: str
    versions: dict[str, str]  # by library


class ModelNote(TrainingSummary):
    """The note in a model's folder. `TrainingNote` explains the keys that all such notes share."""

    task: str
    run_with: str
    family: str
    job: str
    owner: str | None
    corpus_id: str
    corpus_revision: int
    removed: int
    metric: str
    score: Statistic
    score_low: Statistic
    score_high: Statistic
    exact_match: None
    baseline: Statistic
    baseline_name: str
    beats_baseline: bool
    train_texts: list[str]  # their keys
    dev_texts: list[str]
    test_texts: list[str]
    met: list[str]  # the `text_mark` of each training and development text


class LikelihoodRow(TypedDict):
    """A model's log2 likelihood of a move on the test texts, and Eyettention's lead over it."""

    model: str  # a key of `MODEL_TITLES`
    bits: Statistic
    bits_low: Statistic
    bits_high: Statistic
    gain: Statistic  # paired by text; None in Eyettention's row
    gain_low: Statistic
    gain_high: Statistic
    p: Statistic
    texts: int
    moves: int
    p_holm: Statistic


class TrainingTables(RealismTables):
    """The result of `scanpath-model`."""

    findings: list[FindingRow]
    likelihood: list[LikelihoodRow]  # in the order of `MODEL_TITLES`
    data: list[SplitRow]
    summary: list[TrainingSummary]  # one
    curve: list[CurvePoint]


class ConditionRateRow(RateRow):
    """Against the people of one condition."""

    condition: str


class ConditionLikenessRow(LikenessRow):
    """Against the people of one condition."""

    condition: str


class SimulationSummary(TypedDict):
    """What the new corpus holds."""

    new_corpus: str
    model: str
    learned_from: str  # the corpus that the model was trained on
    readers: int
    items: int
    texts: int
    texts_met: int  # that were among the model's training or development texts
    trials: int
    fixations: int


class SimulationTables(TypedDict):
    """The result of `simulate`."""

    findings: list[FindingRow]
    rates: list[ConditionRateRow]
    likeness: list[ConditionLikenessRow]
    summary: list[SimulationSummary]  # one
    warnings: list[WarningRow]

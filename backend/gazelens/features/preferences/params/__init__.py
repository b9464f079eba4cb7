"""What the user chooses for the jobs that rank texts, tune on them and try the result.

The checks before a launch load what the job will: its `sample` of texts, which must be `rankable`,
and its `prefixes`.

The docstring of a parameter model is shown to users, so the notes on these classes are comments.
Their fields are in the order of the form.
"""

from dataclasses import replace
from importlib.util import find_spec
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BeforeValidator, Field
from pydantic.config import JsonDict
from pydantic.json_schema import SkipJsonSchema
from sqlalchemy.orm import Session

from gazelens.attribution.models.hub import TaskName, short_name
from gazelens.errors import GazelensError
from gazelens.features.preferences.compute.criteria import CRITERIA, Arm, CriterionName, Sample
from gazelens.features.preferences.compute.recipes import JUDGE, SCORING, TUNING, Tuning
from gazelens.features.preferences.params.prefixes import checked_prefix_corpora, load_prefixes
from gazelens.features.preferences.params.rankable import (
    require_new_to_scanpath_model,
    require_rankable,
)
from gazelens.features.preferences.params.sample import Selection, load_sample
from gazelens.jobs.fields import titled
from gazelens.jobs.kind import CorpusName, Parameters, Seed
from gazelens.jobs.model_checks import require_model
from gazelens.saliency.maps import open_corpus
from gazelens.store.accounts.allowed_models import permitted_model
from gazelens.store.corpora.corpus import find_corpus
from gazelens.store.runs.trained_models import (
    PreferenceNote,
    corpora_behind,
    trained_name,
    training_note,
)
from gazelens.training.fields import Epochs, LearningRate, PresetChoice, with_overrides
from gazelens.wording import first_few

_TASKS: dict[str, TaskName] = {  # of the model that each option names
    "base": "causal",
    "classifier": "classification",
    "judge": "classification",
}
_MAX_PAIRS = 200_000  # that a result holds

Value = TypeVar("Value")
OneOrMore = Annotated[
    list[Value], BeforeValidator(lambda value: value if isinstance(value, list) else [value])
]


def _advanced(
    title: str,
    description: str,
    default: object = None,
    extra: JsonDict | None = None,
    **limits: Any,
) -> Any:
    """A `Field` that the form shows among its advanced options."""
    schema: JsonDict = {"advanced": True, **(extra or {})}
    return Field(default, title=title, description=description, json_schema_extra=schema, **limits)


# What making pairs and tuning on them have in common.
class RankingOptions(Parameters):
    queue = "gpu"
    corpus: CorpusName
    criterion: OneOrMore[CriterionName] = Field(
        min_length=1,
        max_length=len(CRITERIA),
        title="Criteria",
        description="What calls a text positive or negative.",
        json_schema_extra=titled({name: criterion.title for name, criterion in CRITERIA.items()}),
    )
    scanpath_model: str | None = Field(
        None,
        max_length=1000,
        title="Synthetic reader",
        description="For synthetic scanpaths only: a model of scanpaths, as models/NAME.",
        json_schema_extra={"widget": "scanpath-model"},
    )
    rank: Literal["corpus", "generations"] = Field(
        "corpus",
        title="Texts to rank",
        description="Nobody has read a model's texts, so only some criteria can rank them.",
        json_schema_extra=titled(
            {"corpus": "The corpus's", "generations": "The language model's own"}
        ),
    )
    without_sarcasm: bool = Field(
        False, title="Without sarcasm", description="Leave out the texts that are marked sarcastic."
    )
    preset: PresetChoice = Field(
        "quick",
        json_schema_extra=titled(
            {
                "quick": "Quick: small models, minutes on a CPU",
                "paper": "Paper: its settings, for a GPU",
            }
        ),
    )
    seed: OneOrMore[Seed] = Field(
        [1], min_length=1, max_length=10, title="Seeds", description="One repetition for each."
    )
    reader: OneOrMore[str] = _advanced(
        "Readers",
        "For judgements and PLM-AS for each reader: these readers, each apart. By default, all "
        "readers take turns.",
        default=[],
        max_length=50,
    )
    condition: str | None = _advanced("Condition", "Whose trials count, if there are several.")
    positive: str = _advanced(
        "Positive label", "As labels and responses spell it.", default="positive"
    )
    negative: str = _advanced(
        "Negative label", "As labels and responses spell it.", default="negative"
    )
    data: list[str] = _advanced(
        "Prompts from",
        "Corpora whose first words a language model continues. By default sst, which is fetched "
        "if need be.",
        default=[],
        max_length=20,
        extra={"widget": "training-data"},
    )
    base: str | None = _advanced(
        "Language model", "A causal one. By default, the preset's.", max_length=1000
    )
    encoder: str | None = _advanced(
        "Scorers' encoder", "For BERT and PLM-AS. By default, the preset's.", max_length=1000
    )
    classifier: str = _advanced(
        "Off-the-shelf classifier",
        "For that criterion.",
        default=JUDGE,
        min_length=1,
        max_length=1000,
    )
    rejected: int | None = _advanced(
        "Rejected texts", "For each chosen one. By default 10; in quick tuning 1.", ge=1, le=100
    )
    max_texts: int | None = _advanced(
        "Texts", "At most this many are drawn. By default all; in quick tuning 1,000.", ge=2
    )
    # Set by `check`: the corpora of the trained models named here, whose privacy the job takes on.
    other: SkipJsonSchema[list[str]] = Field([])

    @property
    def ranks_generations(self) -> bool:
        """Whether the language model's texts are paired, and not the corpus's."""
        return self.rank == "generations"

    @property
    def arms(self) -> list[Arm]:
        """One for each criterion, or where it is per reader, for each reader who is named."""
        arms = []
        for name in self.criterion:
            if CRITERIA[name].per_reader and self.reader:
                arms += [Arm(name, reader) for reader in self.reader]
            else:
                arms.append(Arm(name))
        return arms

    @property
    def recipe(self) -> Tuning:
        """The preset's, with the user's changes. Without tuning, even `quick` pairs all texts."""
        preset = replace(TUNING[self.preset], rejected=TUNING["paper"].rejected, max_texts=None)
        return with_overrides(preset, self, "rejected", "max_texts")

    @property
    def prefix_counts(self) -> dict[str, int]:
        """How many prefixes the job takes from which split of `data`. Empty if it needs none."""
        return {"train": self.recipe.prefixes} if self.ranks_generations else {}

    def models(self) -> dict[str, str]:
        """The names of the models that the job loads, by the option that names them."""
        models = {}
        if self.prefix_counts:
            models["base"] = self.base or TUNING[self.preset].base
        if any(CRITERIA[name].learns for name in self.criterion):
            models["encoder"] = self.encoder or SCORING[self.preset].encoder
        if "classifier" in self.criterion:
            models["classifier"] = self.classifier
        if "plm-as-synthetic" in self.criterion:
            models["scanpath_model"] = self.scanpath_model or ""
        return models

    def rankable_sample(self, session: Session) -> Sample:
        """The corpus's texts and readings. It raises unless every arm can rank them."""
        selection = Selection(
            corpus=self.corpus,
            positive=self.positive,
            negative=self.negative,
            without_sarcasm=self.without_sarcasm,
            max_texts=self.recipe.max_texts,
            condition=self.condition,
            needs=frozenset(need for name in self.criterion for need in CRITERIA[name].needs),
        )
        sample = load_sample(session, selection)
        require_rankable(sample, selection, self.arms, self.ranks_generations)
        return sample

    def _subject(self) -> str:
        """For a job's title, such as "etsa2 without sarcasm by bert, plm-as"."""
        texts = "generations" if self.ranks_generations else self.corpus
        if self.without_sarcasm:
            texts += " without sarcasm"
        return f"{texts} by {first_few(self.criterion, 3)}"

    def check(self, session: Session) -> None:
        super().check(session)
        self.criterion = list(dict.fromkeys(self.criterion))
        self.seed = list(dict.fromkeys(self.seed))
        self.reader = list(dict.fromkeys(self.reader))
        if self.reader and not any(CRITERIA[name].per_reader for name in self.criterion):
            raise GazelensError(
                "Only reader-judgement and plm-as-reader take single readers. Leave them out."
            )
        sample = self.rankable_sample(session)
        self._check_size(len(sample.texts))
        self._check_language(open_corpus(session, self.corpus).about.language)
        self._check_models(session)
        if scanpath_model := self.models().get("scanpath_model"):
            require_new_to_scanpath_model(session, scanpath_model, sample)
        self._check_prefixes(session)

    def _check_size(self, text_count: int) -> None:
        pairs = text_count * self.recipe.rejected * len(self.arms)
        if pairs > _MAX_PAIRS:
            raise GazelensError(
                f"That makes {pairs:,} pairs, and a job holds {_MAX_PAIRS:,}. Choose fewer "
                "criteria, texts or rejected texts."
            )

    def _check_language(self, language: str) -> None:
        is_default = {
            "base": self.base is None,
            "encoder": self.encoder is None,
            "classifier": self.classifier == JUDGE,
        }
        options = [f"--{option}" for option in self.models() if is_default.get(option)]
        if options and language != "en":
            raise GazelensError(
                f"{self.corpus} is in the language {language}, and the default models know only "
                f"English. Name others ({', '.join(options)})."
            )

    def _check_models(self, session: Session) -> None:
        """Also gives each model the name under which it is permitted, and sets `other`."""
        corpora: set[str] = set()
        for option, requested in self.models().items():
            name = permitted_model(session, requested) if requested else ""
            note = training_note(session.info["settings"], name)
            if option == "scanpath_model" and (not note or note.get("run_with") != "simulate"):
                raise GazelensError(
                    "Synthetic scanpaths need a synthetic reader. Train one with the job "
                    "scanpath-model, and give its name (models/NAME) as --scanpath-model."
                )
            if name != requested:
                setattr(self, option, name)
            if getattr(self, option) not in (None, JUDGE):  # the defaults are known to serve
                require_model(session, name, _TASKS.get(option))
            if note:
                corpora |= corpora_behind(session, name, note)
        self.other = sorted(corpora - {self.corpus})

    def _check_prefixes(self, session: Session) -> None:
        """Also sets `data` to the corpora that the job will use."""
        if not self.prefix_counts:
            self.data = []
            return
        self.data = checked_prefix_corpora(session, self.corpus, self.data)
        # A corpus that is still to be fetched can be checked only by the job.
        if all(find_corpus(session, name, changing=False) for name in self.data):
            load_prefixes(session, self.corpus, self.data, self.prefix_counts)


class PreferencePairs(RankingOptions):
    kind = "preference-pairs"

    def title(self) -> str:
        return f"Rank {self._subject()}"


class PreferenceTuning(RankingOptions):
    kind = "preference-tuning"
    judge: str = _advanced(
        "Judge",
        "The classifier that rates the generations.",
        default=JUDGE,
        min_length=1,
        max_length=1000,
    )
    split: Literal["test", "dev"] = _advanced(
        "Prompts' split",
        "Choose settings on the development split, and report the test split.",
        default="test",
        extra=titled({"test": "Test", "dev": "Development"}),
    )
    prompts: int | None = _advanced("Prompts", "By default, the preset's.", ge=10, le=5000)
    max_pairs: int | None = _advanced(
        "Training pairs", "At most this many are drawn. By default, the preset's.", ge=1
    )
    beta: float | None = _advanced(
        "Beta",
        "How closely DPO keeps to the fine-tuned model. By default, the preset's.",
        gt=0,
        le=10,
    )
    epochs: Epochs = Field(None, description="Of DPO. By default, the preset's.")
    learning_rate: LearningRate = Field(
        None, description="Of DPO, at its peak. By default, the preset's."
    )

    def title(self) -> str:
        return f"Tune on {self._subject()}"

    @property
    def recipe(self) -> Tuning:
        """The preset's, with the user's changes."""
        preset = TUNING[self.preset]
        preset = replace(preset, dpo=with_overrides(preset.dpo, self, "epochs", "learning_rate"))
        return with_overrides(preset, self, "rejected", "max_texts", "prompts", "max_pairs", "beta")

    @property
    def prefix_counts(self) -> dict[str, int]:
        return {self.split: self.recipe.prompts, **super().prefix_counts}

    def models(self) -> dict[str, str]:
        return {**super().models(), "judge": self.judge}

    def fine_tuned_name(self, job_id: str) -> str:
        """The name, as models/NAME, of the model that every arm starts from."""
        return trained_name(self.corpus, "fine-tuned", job_id)

    def dpo_name(self, job_id: str, arm: Arm, seed: int) -> str:
        """The name of an arm's model. It is that of a folder, so a reader is in it by number."""
        reader_number = self.reader.index(arm.reader) + 1 if arm.reader else ""
        return trained_name(self.corpus, f"dpo-{arm.criterion}{reader_number}", job_id, seed)

    def require_trl(self) -> None:
        """Raises, with how to install it, if the optional extra is missing."""
        if find_spec("trl") is None:
            raise GazelensError(
                "Preference tuning needs TRL. In a clone, run `.venv/bin/pip install -e "
                "'.[preference]'`; where Gazelens is installed as a package, `pip install "
                "'gazelens[preference]'`."
            )

    def check(self, session: Session) -> None:
        self.require_trl()
        super().check(session)
        names = {option: short_name(name).lower() for option, name in self.models().items()}
        if names.pop("judge") in names.values():
            raise GazelensError(
                "The judge must not be the model that ranks the texts, or tuning would be graded "
                "by its own teacher. Choose another --judge or --classifier."
            )


class PreferencePrompt(Parameters):
    """It names no corpus, so only its owner sees it."""

    kind = "preference-prompt"
    queue = "gpu"
    tuned: str = Field(
        max_length=1000,
        title="Tuned model",
        description="Of a preference tuning, as models/NAME.",
        json_schema_extra={"widget": "tuned-model"},
    )
    prompt: str = Field(
        max_length=300, title="First words", description="They are continued under either tag."
    )

    def title(self) -> str:
        return f"Try {short_name(self.tuned)}"

    def check(self, session: Session) -> None:
        self.tuned, self.prompt = self.tuned.strip(), " ".join(self.prompt.split())
        preference_note(session, self.tuned)


def preference_note(session: Session, model: str) -> PreferenceNote:
    """How a model was tuned. It raises unless the user may use it and a tuning job made it."""
    note = training_note(session.info["settings"], permitted_model(session, model))
    if note is None or "preference" not in note:
        raise GazelensError(
            f"{model} is no model of a preference tuning. The models page lists them."
        )
    return note["preference"]

"""What the user chooses, for the jobs that rank texts, tune on them, and try the result."""

from dataclasses import replace
from importlib.util import find_spec
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BeforeValidator, Field
from pydantic.json_schema import SkipJsonSchema
from sqlalchemy.orm import Session

from gazelens.attribution.models.hub import short_name
from gazelens.errors import GazelensError
from gazelens.features.preferences.compute.criteria import CRITERIA, Arm, CriterionName
from gazelens.features.preferences.compute.recipes import JUDGE, SCORING, TUNING, Tuning
from gazelens.features.preferences.params.material import (
    checked_prompt_data,
    load_prefixes,
    load_sample,
    require_rankable,
    require_unmet,
)
from gazelens.jobs.kind import CorpusName, Parameters, Seed
from gazelens.saliency.maps import open_corpus
from gazelens.store.accounts.allowed_models import permitted_model
from gazelens.store.corpora.corpus import find_corpus
from gazelens.store.runs.trained_models import corpora_behind, trained_name, training_note
from gazelens.tables import Json
from gazelens.training.recipes import Preset, Recipe
from gazelens.wording import first_few

Each = TypeVar("Each")
Settings = TypeVar("Settings", Tuning, Recipe)
OneOrMore = Annotated[
    list[Each], BeforeValidator(lambda given: given if isinstance(given, list) else [given])
]
_MOST_PAIRS = 200_000  # that a result holds


def _advanced(title: str, description: str, default: Any = None, **limits: Any) -> Any:
    extra: Json = {"advanced": True, **limits.pop("extra", {})}
    return Field(default, title=title, description=description, json_schema_extra=extra, **limits)


class RankingOptions(Parameters):
    queue = "gpu"
    corpus: CorpusName
    criterion: OneOrMore[CriterionName] = Field(
        min_length=1,
        max_length=len(CRITERIA),
        title="Criteria",
        description="What calls a text positive or negative.",
        json_schema_extra={"titles": {name: own.title for name, own in CRITERIA.items()}},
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
        json_schema_extra={
            "titles": {"corpus": "The corpus's", "generations": "The language model's own"}
        },
    )
    without_sarcasm: bool = Field(
        False, title="Without sarcasm", description="Leave out the texts that are marked sarcastic."
    )
    preset: Preset = Field(
        "quick",
        title="Preset",
        description="The models' sizes, and how long they train.",
        json_schema_extra={
            "titles": {
                "quick": "Quick: small models, minutes on a CPU",
                "paper": "Paper: its settings, for a GPU",
            }
        },
    )
    seed: OneOrMore[Seed] = Field(
        [1], min_length=1, max_length=10, title="Seeds", description="One repetition for each."
    )
    reader: OneOrMore[str] = _advanced(
        "Readers",
        "For judgements and PLM-AS for each reader: these readers, each apart. By default, all "
        "readers take turns.",
        [],
        max_length=50,
    )
    condition: str | None = _advanced("Condition", "Whose trials count, if there are several.")
    positive: str = _advanced("Positive label", "As labels and responses spell it.", "positive")
    negative: str = _advanced("Negative label", "As labels and responses spell it.", "negative")
    data: list[str] = _advanced(
        "Prompts from",
        "Corpora whose first words a language model continues. By default sst, which is fetched "
        "if need be.",
        [],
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
        "Off-the-shelf classifier", "For that criterion.", JUDGE, min_length=1, max_length=1000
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
    def arms(self) -> list[Arm]:
        apart: list[str | None] = [*self.reader] or [None]
        return [
            Arm(name, reader)
            for name in self.criterion
            for reader in (apart if CRITERIA[name].per_reader else [None])
        ]

    @property
    def about(self) -> str:
        texts = "generations" if self.rank == "generations" else self.corpus
        return (
            f"{texts}{' without sarcasm' * self.without_sarcasm} by {first_few(self.criterion, 3)}"
        )

    @property
    def recipe(self) -> Tuning:
        usual = replace(TUNING[self.preset], rejected=TUNING["paper"].rejected, max_texts=None)
        return self._changed(usual, "rejected", "max_texts")

    def _changed(self, recipe: Settings, *names: str) -> Settings:
        return replace(recipe, **self.model_dump(include=set(names), exclude_none=True))

    @property
    def prefixes(self) -> dict[str, int]:
        """How many it takes from which split of the prompts' corpora."""
        return {"train": self.recipe.prefixes} if self.rank == "generations" else {}

    def models(self) -> dict[str, str]:
        """Those that this job loads, by their option."""
        uses = {
            "base": bool(self.prefixes),
            "encoder": any(CRITERIA[name].learns for name in self.criterion),
            "classifier": "classifier" in self.criterion,
            "scanpath_model": "plm-as-synthetic" in self.criterion,
        }
        usual = {"base": TUNING[self.preset].base, "encoder": SCORING[self.preset].encoder}
        return {n: getattr(self, n) or usual.get(n, "") for n, used in uses.items() if used}

    def check(self, session: Session) -> None:
        super().check(session)
        self.criterion, self.seed = [*dict.fromkeys(self.criterion)], [*dict.fromkeys(self.seed)]
        self.reader = [*dict.fromkeys(self.reader)]
        if self.reader and not any(CRITERIA[name].per_reader for name in self.criterion):
            raise GazelensError(
                "Only reader-judgement and plm-as-reader take single readers. Leave them out."
            )
        sample = load_sample(session, self)
        require_rankable(sample, self)
        self._check_size(len(sample.texts))
        self._check_language(open_corpus(session, self.corpus).about.language)
        self._check_models(session)
        if "scanpath_model" in self.models():
            require_unmet(session, str(self.scanpath_model), sample)
        self.data = checked_prompt_data(session, self) if self.prefixes else []
        if self.data and all(find_corpus(session, name, changing=False) for name in self.data):
            load_prefixes(session, self)

    def _check_size(self, texts: int) -> None:
        if (pairs := texts * self.recipe.rejected * len(self.arms)) > _MOST_PAIRS:
            raise GazelensError(
                f"That makes {pairs:,} pairs, and a job holds {_MOST_PAIRS:,}. Choose fewer "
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
        other: set[str] = set()
        for option, given in self.models().items():
            name = given and permitted_model(session, given)
            note = training_note(session.info["settings"], name)
            if option == "scanpath_model" and (note or {}).get("run_with") != "simulate":
                raise GazelensError(
                    "Synthetic scanpaths need a synthetic reader. Train one with the job "
                    "scanpath-model, and give its name (models/NAME) as --scanpath-model."
                )
            if name != given:
                setattr(self, option, name)
            other |= corpora_behind(session, name, note) if note else set()
        self.other = sorted(other - {self.corpus})


class PreferencePairs(RankingOptions):
    kind = "preference-pairs"

    def title(self) -> str:
        return f"Rank {self.about}"


class PreferenceTuning(RankingOptions):
    kind = "preference-tuning"
    judge: str = _advanced(
        "Judge", "The classifier that rates the generations.", JUDGE, min_length=1, max_length=1000
    )
    split: Literal["test", "dev"] = _advanced(
        "Prompts' split",
        "Choose settings on the development split, and report the test split.",
        "test",
        extra={"titles": {"test": "Test", "dev": "Development"}},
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
    epochs: int | None = _advanced("Epochs", "Of DPO. By default, the preset's.", ge=1, le=1000)
    learning_rate: float | None = _advanced(
        "Learning rate", "Of DPO, at its peak. By default, the preset's.", gt=0, le=1
    )

    def title(self) -> str:
        return f"Tune on {self.about}"

    @property
    def recipe(self) -> Tuning:
        usual = TUNING[self.preset]
        usual = replace(usual, dpo=self._changed(usual.dpo, "epochs", "learning_rate"))
        return self._changed(usual, "rejected", "max_texts", "prompts", "max_pairs", "beta")

    @property
    def prefixes(self) -> dict[str, int]:
        return {self.split: self.recipe.prompts, **super().prefixes}

    def models(self) -> dict[str, str]:
        return {**super().models(), "judge": self.judge}

    def model_name(self, job_id: str, arm: Arm | None = None, seed: int = 0) -> str:
        """Without an arm, that of the fine-tuned model."""
        if arm is None:
            return trained_name(self.corpus, "fine-tuned", job_id)
        reader = f"{self.reader.index(arm.reader) + 1}" if arm.reader else ""
        return trained_name(self.corpus, f"dpo-{arm.criterion}{reader}", job_id, seed)

    def require_trl(self) -> None:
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

    def note(self, session: Session) -> Json:
        note = training_note(session.info["settings"], permitted_model(session, self.tuned))
        if note is None or "preference" not in note:
            raise GazelensError(
                f"{self.tuned} is no model of a preference tuning. The models page lists them."
            )
        return note

    def check(self, session: Session) -> None:
        self.tuned, self.prompt = self.tuned.strip(), " ".join(self.prompt.split())
        self.note(session)

"""What a study will cost, from the arithmetic of its models. Good to a factor of about two."""

from sqlalchemy.orm import Session

from gazelens.attribution.methods import METHODS
from gazelens.attribution.models.hub import NETWORK_TYPE, locate_model
from gazelens.features.study.params import Study
from gazelens.features.study.view.plan import Cell, Plan, plan_study
from gazelens.features.train.params import Train
from gazelens.store.accounts.allowed_models import permitted_model
from gazelens.store.corpora.corpus import find_corpus
from gazelens.store.corpora.items import item_sizes
from gazelens.tables import Json
from gazelens.training.recipes import LearnedTask, encoder_of
from gazelens.wording import count

_TOKENS_PER_WORD = 1.35
# Words beside the text, how often the text is read, and the size of data not yet fetched.
_ASKED_WORDS = {"span": 12, "choice": 16}
_COPIES = {"choice": 4}
_USUAL_DATA = {"classification": (8000, 22), "span": (13_000, 130), "choice": (2000, 170)}
# On two CPU cores: operations a second in a Transformer, and seconds a token in a small reader.
_OPERATIONS, _READER_SECONDS = 70e9, 12e-6
_TRAINING_START, _RUN_START = 20, 4  # seconds
_USUAL_STEPS = 24


def _token_seconds(config: Json) -> float:
    """Of one forward pass."""
    if config.get("model_type") == NETWORK_TYPE:
        depth = 1 if config["task"] == "classification" else 2 * config["blocks"] + 1
        return _READER_SECONDS + float(20 * depth * config["hidden_size"] ** 2) / _OPERATIONS

    def size(*names: str, usual: int) -> int:
        return next((config[name] for name in names if isinstance(config.get(name), int)), usual)

    layers = size("num_hidden_layers", "n_layers", "n_layer", "encoder_layers", usual=12)
    return (
        24 * layers * size("hidden_size", "dim", "n_embd", "d_model", usual=768) ** 2 / _OPERATIONS
    )


def _tokens(task: str, words: float) -> float:
    return _TOKENS_PER_WORD * (words + _ASKED_WORDS.get(task, 2))


class _Costs:
    def __init__(self, session: Session) -> None:
        self.session = session
        self._configs: dict[str, Json] = {}
        self._words: dict[str, list[int]] = {}

    def words(self, corpus: str) -> list[int]:
        """Of each item; none if the corpus is yet to be fetched."""
        if corpus not in self._words:
            row = find_corpus(self.session, corpus, changing=False)
            self._words[corpus] = [n for _, n in item_sizes(self.session, row.id)] if row else []
        return self._words[corpus]

    def config(self, name: str) -> Json:
        if name not in self._configs:
            shelf = self.session.info["settings"].models
            found = locate_model(permitted_model(self.session, name), None, shelf)
            self._configs[name] = found.config
        return self._configs[name]

    def planned_config(self, training: Train, task: LearnedTask) -> Json:
        if encoder_of(training.architecture) == "transformer":
            return self.config(training.base_name)
        sizes = vars(training.recipe(task, training.architecture))
        return {"model_type": NETWORK_TYPE, "task": task, **sizes}

    def training(self, training: Train, task: LearnedTask) -> float:
        """If it does not stop early."""
        recipe, (usual, length) = training.recipe(task, training.architecture), _USUAL_DATA[task]
        words = [n for name in training.data for n in self.words(name) or [length] * usual]
        mean, tenth = sum(words) / len(words), len(words) / 10
        items = min(8 * tenth, recipe.max_examples or len(words))
        learned = 3 * items * _tokens(task, min(mean, recipe.focus_words or mean)) * recipe.epochs
        held_out = min(tenth, recipe.max_held_out or tenth) * (recipe.epochs * recipe.checks + 3)
        tokens = (learned + held_out * _tokens(task, mean)) * _COPIES.get(task, 1)
        return _TRAINING_START + tokens * _token_seconds(self.planned_config(training, task))

    def run(self, cell: Cell) -> float:
        task, options = cell.card.task, cell.options
        config = (
            self.planned_config(cell.training, _learned(cell))
            if cell.training
            else self.config(cell.card.name)
        )
        sizes = [_tokens(task, words) for words in self.words(cell.corpus)]
        repeats = {
            "integrated-gradients": 2 * (options.steps or _USUAL_STEPS),
            "smoothgrad": 2 * options.draws,
            "lime": options.samples * (0.6 if options.removal == "delete" else 1),
            "kernel-shap": options.samples,
        }.get(options.method, 2)
        by_token = METHODS[options.method].reads == "token by token" and task in (
            "masked",
            "causal",
        )
        each_word = by_token or options.method in ("occlusion", "attention-flow")
        tokens = sum(n * (repeats * n**each_word + _COPIES.get(task, 0)) for n in sizes)
        return _RUN_START + tokens * _token_seconds(config)


def _learned(cell: Cell) -> LearnedTask:
    task = cell.card.task
    return task if task == "span" or task == "choice" else "classification"


def _row(costs: _Costs, corpus: str, plan: Plan) -> Json:
    own = Plan([cell for cell in plan.cells if cell.corpus == corpus], [])
    new = [cell for cell in own.cells if cell.run_id is None]
    task: LearnedTask = next((_learned(cell) for cell in new if cell.training), "classification")
    seconds = sum(costs.training(each, task) for each in own.trainings) + sum(map(costs.run, new))
    return {
        "corpus": corpus,
        "trainings": len(own.trainings),
        "runs": len(new),
        "reused_runs": len(own.cells) - len(new),
        "cpu_minutes": round(seconds / 60, 1),
    }


def estimate_cost(session: Session, study: Study) -> Json:
    plan, costs = plan_study(session, study), _Costs(session)
    rows = [_row(costs, corpus, plan) for corpus in study.corpus]
    total = {key: sum(row[key] for row in rows) for key in rows[0] if key != "corpus"}
    minutes = total["cpu_minutes"]
    time = (
        f"{minutes / 60:,.0f} hours" if minutes > 120 else count(max(1, round(minutes)), "minute")
    )
    return {
        "summary": f"{count(total['trainings'], 'training')} and {count(total['runs'], 'run')}; "
        f"{count(total['reused_runs'], 'finished run')} reused. Roughly {time} on two CPU cores, "
        "and far less on a GPU.",
        "corpora": rows,
        "left_out": plan.left_out,
    }

"""Made-up texts, simulated gaze and tiny models, so that most tests need no download."""

import numpy as np

from gazelens.gaze.measures import measure_words
from gazelens.gaze.trials import Fixations, Keystrokes, Layout, Trial
from gazelens.importing.dataset import Dataset
from gazelens.text.words import Item, Text

STORY = "Mara rowed to the lighthouse at dawn.  Her brother didn't come, so she ate his café roll."
REVIEWS = [
    ("A wonderful, generous film about two stubborn gardeners and their goat.", "positive"),
    ("The plot is dull and the jokes fall flat every single time.", "negative"),
    ("I loved the music, the costumes and above all the ending.", "positive"),
    ("Two tedious hours that I will never get back from this dreadful film.", "negative"),
    ("The film runs for ninety minutes and is set in a harbour town.", "neutral"),
    ("Its warmth and wit make the long journey a real delight.", "positive"),
    ("=SUM(A1) is <b>not</b> a review, and neither is this awful mess.", "negative"),
    ("Nothing works: clumsy acting, a lazy script and muddy sound.", "negative"),
]


def read(item, reader, words, durations=None, **fields):
    """A trial in which the reader fixates these words in turn; -1 is off the text."""
    spans, words = item.text.spans, np.array(words)
    durations = np.array(durations if durations else 150 + 10 * (np.arange(len(words)) % 7), float)
    screen = (np.arange(len(spans)) >= 7).astype(np.int32)  # a text on two screens
    left = 20.0 + 9 * (spans[:, 0] - np.where(screen, spans[min(7, len(spans) - 1), 0], 0))
    top = np.full(len(spans), 100.0)
    layout = Layout(
        spans, screen, np.column_stack([left, top, left + 9 * np.diff(spans)[:, 0], top + 30])
    )
    fixations = Fixations(
        durations,
        np.where(words >= 0, spans[words, 0], -1),
        onset=np.cumsum(durations + 30) - durations,
        screen=screen[words],
        x=left[words] + 4,
        y=np.where(words >= 0, 115.0, 400.0),
    )
    measures = measure_words(fixations, layout, spans)
    return Trial(item.key, reader, measures, layout=layout, fixations=fixations, **fields)


def story():
    """Two questions on one text, two conditions, a rereading, and two screens."""
    text = Text.split("story", STORY)

    def item(key, question, answer):
        start = STORY.index(answer)
        return Item(key, text, question, answer_spans=((start, start + len(answer)),))

    where = item("where", "Where did Mara row?", "the lighthouse")
    what = item("what", "What did she eat?", "his café roll")
    keys = Keystrokes(
        np.array([5.0, 9.0]), np.array([0, 1]), np.array([111, 107]), np.zeros(2, int)
    )
    trials = [
        read(where, "ana", [0, 1, 4, 4, 6, 8, 10], condition="hunt", variables={"order": 1}),
        read(where, "ana", [4, 4, 4], condition="hunt", repetition=2),
        read(where, "bo", [0, 3, 4, 9, 16], condition="hunt", response="a", correct=True),
        read(where, "cy", list(range(17)), condition="gather, slowly"),
        read(what, "ana", [7, 13, 15, 16, 15], condition="hunt", keystrokes=keys, written="ok"),
        read(what, "cy", [0, 2, 4, -1, 8, 12, 15], condition="gather, slowly"),
    ]
    return Dataset([where, what], trials, simulated=True)


def reviews():
    """Three simulated readers who tend to skip short words and to refixate long ones."""
    rng = np.random.default_rng(7)
    items = [
        Item(f"r{number}", Text.split(f"r{number}", content), labels=(label,))
        for number, (content, label) in enumerate(REVIEWS)
    ]
    trials = [
        read(item, reader, np.repeat(np.arange(len(item.text)), counts).tolist())
        for item in items
        for reader in ("ana", "bo", "cy")
        for counts in [rng.poisson(np.diff(item.text.spans)[:, 0] / 4)]
    ]
    return Dataset(items, trials, simulated=True)


def quiz():
    """Multiple choice, with the right option first."""
    text = Text.split("story", STORY)
    questions = {
        "Where did Mara row?": ("to the lighthouse", "home", "to town", "into the sun"),
        "What did she eat?": ("his roll", "nothing", "an egg"),
    }
    items = [
        Item(f"q{number}", text, question, options, variables={"right_choice": 0})
        for number, (question, options) in enumerate(questions.items())
    ]
    return Dataset(items, [read(item, "ana", [0, 4, 4, 9, 16]) for item in items], simulated=True)


def typed(*bursts):
    """Keystrokes from (start, position, text), 100 ms apart. "<" is the backspace key."""
    entries, text = [], []
    for start, position, keys in bursts:
        for number, key in enumerate(keys):
            if key == "<":
                position -= 1
                entries.append((start + 100 * number, position, ord(text.pop(position)), 1))
            else:
                text.insert(position, key)
                entries.append((start + 100 * number, position, ord(key), 0))
                position += 1
    return Keystrokes.of(entries), "".join(text)


ESSAYS = {
    "harbour": "Mara rowed to the lighthouse at dawn. Her brother didn't come, so she ate his "
    "roll. The music is dull. Nothing works in the harbour town.",
    "film": "The plot is dull and the jokes fall flat. I loved the music and the ending. Its "
    "warmth and wit make the long journey a real delight.",
}


def essays(language="en"):
    """Five simulated writers, who read for 3 s and then go on reading as they type."""
    rng = np.random.default_rng(3)
    items = [Item(key, Text.split(key, content)) for key, content in ESSAYS.items()]
    trials = []
    for item in items:
        for reader in ("ana", "bo", "cy", "di", "eli"):
            words = np.sort(rng.choice(len(item.text), 7, replace=False))
            keys, written = typed((3000, 0, " ".join(item.text.words[n] for n in words) + "x<"))
            looks = [*rng.integers(len(item.text), size=14), *np.repeat(words, 2), -1, 0]
            writing = {"keystrokes": keys, "written": written}
            trials.append(
                read(item, reader, looks, variables={"target_language": language}, **writing)
            )
    return Dataset(items, trials, simulated=True)


def save_writer(folder, family="T5", limit=160):
    """An encoder-decoder with seeded random weights. This BART scales its embeddings."""
    import torch
    import transformers
    from tokenizers import ByteLevelBPETokenizer, processors

    pieces, special = ByteLevelBPETokenizer(), ["<pad>", "</s>", "<unk>", "<s>", "<mask>"]
    texts = [*ESSAYS.values(), *(text for text, _ in REVIEWS)]
    pieces.train_from_iterator(texts * 2, 420, show_progress=False, special_tokens=special)
    frame = "<s> $A </s>" if family == "Bart" else "$A </s>"
    pieces.post_processor = processors.TemplateProcessing(
        frame, special_tokens=[("</s>", 1), ("<s>", 3)]
    )
    names = ("pad", "eos", "unk", "bos", "mask")[: 5 if family == "Bart" else 3]
    words = transformers.PreTrainedTokenizerFast(
        tokenizer_object=pieces._tokenizer,
        model_max_length=limit if family == "T5" else int(1e30),
        **{f"{name}_token": token for name, token in zip(names, special, strict=False)},
    )
    sizes = {"vocab_size": len(words), "d_model": 16, "pad_token_id": 0, "eos_token_id": 1}
    if family == "T5":
        sizes |= {"d_kv": 8, "d_ff": 24, "num_layers": 2, "num_heads": 2}
        sizes |= {"task_specific_params": {"summarization": {"prefix": "sum: "}}}
    else:
        per_side = {"layers": 2, "attention_heads": 2, "ffn_dim": 24}
        sizes |= {f"{side}_{n}": v for side in ("encoder", "decoder") for n, v in per_side.items()}
        sizes |= {"max_position_embeddings": limit, "scale_embedding": True, "init_std": 0.4}
    start = {"decoder_start_token_id": int(family == "Bart")}
    torch.manual_seed(0)
    config = getattr(transformers, f"{family}Config")(**sizes, **start)
    getattr(transformers, f"{family}ForConditionalGeneration")(config).save_pretrained(folder)
    words.save_pretrained(folder)
    return str(folder)


def tokenizer(limit):
    from transformers import BertTokenizer

    letters = sorted(set("".join([STORY, *(text for text, _ in REVIEWS), "?e"]).lower()) - {" "})
    words = ["the", "film", "and", "is", "light", "##house", "row", "##ed", "did", "she", "##ing"]
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *words]
    pieces += [f"##{letter}" for letter in letters]
    return BertTokenizer({piece: n for n, piece in enumerate(pieces)}, model_max_length=limit)


def save_model(folder, head, limit=128, family="Bert", labels=("NEGATIVE", "POSITIVE"), **sizes):
    """A small Transformer with seeded random weights, large enough that words matter."""
    import torch
    import transformers

    words = tokenizer(limit)
    sizes = sizes or {
        "hidden_size": 32,
        "num_hidden_layers": 3,
        "num_attention_heads": 2,
        "intermediate_size": 48,
        "max_position_embeddings": limit,
        "initializer_range": 0.25,
    }
    config = getattr(transformers, f"{family}Config")(
        vocab_size=len(words), id2label=dict(enumerate(labels)), **sizes
    )
    torch.manual_seed(0)
    getattr(transformers, family + head)(config).save_pretrained(folder)
    words.save_pretrained(folder)
    return str(folder)

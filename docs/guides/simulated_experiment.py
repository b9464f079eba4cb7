"""Write the EyeLink ASC files of a SIMULATED reading experiment, for the guide in eyelink.md.

    python simulated_experiment.py FOLDER

Nobody read these sentences. Each of 24 made-up readers sees 16 items in a Latin square, half with
a frequent and half with a rare fourth word. The first fixation on a rare word lasts 40 ms longer.
"""

import random
import sys
from pathlib import Path

READERS = 24
EFFECT_MS = 40
TARGET = 3  # the fourth word
CONDITIONS = ("frequent", "rare")
SENTENCES = (
    "The farmer's old horse/steed stood beside the gate all morning.",
    "She bought fresh bread/chard at the market on Saturday.",
    "They heard a child/finch singing somewhere behind the wall.",
    "He painted the house/kiosk before the winter rains began.",
    "We followed the river/gully until the light had gone.",
    "The cook added water/thyme to the pot and waited.",
    "Anna found a letter/locket under the stairs last night.",
    "Ben dropped his glass/flask while running for the train.",
    "They visited the church/priory during their week in France.",
    "The hungry young woman/heron waited quietly by the pond.",
    "Maria cleaned the table/easel after everyone else had left.",
    "Tom called the doctor/cooper early on the following day.",
    "She wore her dress/shawl to the party that evening.",
    "He carried the money/ingot across the yard with care.",
    "They crossed the field/fjord before the storm could arrive.",
    "Lena opened the window/hamper and looked around for help.",
)
LEFT, TOP, CHARACTER_WIDTH, LINE_HEIGHT = 100, 350, 14, 70  # pixels

Box = tuple[int, int]  # left and right edge


def wording(sentence: str, condition: str) -> list[str]:
    words = sentence.split()
    words[TARGET] = words[TARGET].split("/")[CONDITIONS.index(condition)]
    return words


def interest_areas(words: list[str]) -> list[Box]:
    """One box for each word, with the space before it."""
    boxes, left = [], LEFT
    for word in words:
        right = left + (len(word) + 1) * CHARACTER_WIDTH
        boxes.append((left, right))
        left = right
    return boxes


def scanpath(
    words: list[str], mean_ms: float, effect_ms: float, rng: random.Random
) -> list[tuple[int, int]]:
    """The word and the duration in ms of each fixation, with skips and regressions."""
    fixations = []
    for index, word in enumerate(words):
        if index > 0 and rng.random() < (0.4 if len(word) <= 3 else 0.08):
            continue
        duration = mean_ms * rng.lognormvariate(0, 0.2)
        if index == TARGET:
            duration += effect_ms
        fixations.append((index, round(duration)))
        if rng.random() < 0.12:  # a refixation, sometimes too short to count on its own
            fixations.append((index, rng.randint(50, 180)))
        if index > 1 and rng.random() < 0.07:
            fixations.append((index - 1, rng.randint(150, 250)))
    return fixations


def trial_lines(
    number: int, item: int, condition: str, mean_ms: float, rng: random.Random
) -> list[str]:
    words = wording(SENTENCES[item], condition)
    boxes = interest_areas(words)
    time = number * 10_000
    lines = [f"MSG\t{time} TRIALID {number}", f"START\t{time} \tRIGHT\tEVENTS"]
    time += 100
    lines.append(f"MSG\t{time} DISPLAY_SENTENCE")
    for index, (word, (left, right)) in enumerate(zip(words, boxes, strict=True), 1):
        box = f"{left} {TOP} {right} {TOP + LINE_HEIGHT}"
        lines.append(f"MSG\t{time} !V IAREA RECTANGLE {index} {box} {word}")
    effect_ms = EFFECT_MS if condition == "rare" else 0
    for index, duration in scanpath(words, mean_ms, effect_ms, rng):
        left, right = boxes[index]
        x = left + (right - left) * rng.uniform(0.3, 0.8)
        y = rng.gauss(TOP + LINE_HEIGHT / 2, 7)
        time += 30  # the saccade
        end = time + duration - 1
        lines.append(f"EFIX R   {time}\t{end}\t{duration}\t{x:.1f}\t{y:.1f}\t1000")
        time = end
    time += 30
    return [
        *lines,
        f"MSG\t{time} DISPLAY_BLANK",
        f"END\t{time} \tEVENTS\tRES\t38.00\t38.00",
        f"MSG\t{time} !V TRIAL_VAR item {item + 1}",
        f"MSG\t{time} !V TRIAL_VAR condition {condition}",
        f"MSG\t{time} TRIAL_RESULT 0",
    ]


def write_experiment(folder: Path) -> None:
    rng = random.Random(1)
    folder.mkdir(parents=True, exist_ok=True)
    item_ms = [rng.gauss(0, 10) for _ in SENTENCES]
    for reader in range(READERS):
        reader_ms = rng.gauss(220, 20)
        order = sorted(range(len(SENTENCES)), key=lambda _: rng.random())
        lines = ["** SIMULATED DATA: nobody was recorded", "MSG\t0 DISPLAY_COORDS 0 0 1023 767"]
        for number, item in enumerate(order, 1):
            condition = CONDITIONS[(reader + item) % 2]
            lines += trial_lines(number, item, condition, reader_ms + item_ms[item], rng)
        file = folder / f"simulated{reader + 1:02}.asc"
        file.write_text("\n".join(lines) + "\n", encoding="utf-8")
    print(f"Wrote the files of {READERS} simulated readers to {folder}")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    write_experiment(Path(sys.argv[1]))

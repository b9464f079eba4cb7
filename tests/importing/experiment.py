"""A made-up Latin square, as the files that a lab would have of it."""

import numpy as np

NOUNS = ["soup", "letter", "fence", "song", "map", "bread"]
CONDITIONS = {"plain": "slowly", "odd": "purply"}


def words(item, condition):
    return ["The", f"cook{item}", CONDITIONS[condition], "made", "the", f"{NOUNS[item % 6]}{item}."]


def readings(reader, items=4, effect=0):
    """Each trial's number, item, condition, and fixations as (word, duration)."""
    rng = np.random.default_rng(reader)
    for trial, item in enumerate(rng.permutation(items).tolist(), 1):
        condition = list(CONDITIONS)[(reader + item) % 2]
        path = [0, 1, 2, *rng.choice([1, 3, 4], 2).tolist(), 5]
        durations = rng.integers(150, 250, len(path)) + 9 * item + 5 * reader
        if condition == "odd":
            durations[2] += effect
        yield trial, item, condition, list(zip(path, durations.tolist(), strict=True))


def table(header, rows):
    return "\n".join([header, *(",".join(map(str, row)) for row in rows)]) + "\n"


def fixations(readers, **design):
    rows = [
        (f"p{reader}", trial, item, condition, word + 1, words(item, condition)[word], duration)
        for reader in readers
        for trial, item, condition, path in readings(reader, **design)
        for word, duration in path
    ]
    return table("subject,trial,item,condition,word_id,word,fix_duration", rows)


def measures(readers, **design):
    rows = []
    for reader in readers:
        for trial, item, condition, path in readings(reader, **design):
            for number, word in enumerate(words(item, condition)):
                times = [duration for fixated, duration in path if fixated == number]
                first = times[0] if times else 0
                rows.append(
                    (f"p{reader}", trial, item, condition, number + 1, word, sum(times), first)
                )
    return table("subject,trial,item,condition,word_id,word,trt,ffd", rows)


def texts(items=4):
    rows = [(n, c, " ".join(words(n, c)), "yes") for n in range(items) for c in CONDITIONS]
    return table("item,condition,sentence,label", rows)

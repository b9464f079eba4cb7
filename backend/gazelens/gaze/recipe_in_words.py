"""A cleaning recipe as sentences."""

from gazelens.gaze.recipe import Recipe


def recipe_in_words(recipe: Recipe, text_is_timed: bool = False) -> list[str]:
    """A sentence for each step that is on, in the order in which they run."""
    steps = []
    if text_is_timed and not (recipe.period_start and recipe.period_end):
        steps.append(
            "Where the recording says when the text was on the screen, only that time counts; a "
            "fixation across its start or end keeps the part inside."
        )
    if recipe.period_start or recipe.period_end:
        start = f"the message “{recipe.period_start}”" if recipe.period_start else "its start"
        end = f"the message “{recipe.period_end}”" if recipe.period_end else "its end"
        steps.append(f"A trial counts from {start} to {end}.")
    if recipe.merge_below:
        unit = "character" if recipe.merge_within == 1 else "characters"
        steps.append(
            f"Fixations shorter than {recipe.merge_below:g} ms are merged into a neighbour "
            f"within {recipe.merge_within:g} {unit}."
        )
    limits = {"shorter": recipe.min_duration, "longer": recipe.max_duration}
    outside = [f"{word} than {limit:g} ms" for word, limit in limits.items() if limit]
    if outside:
        steps.append(f"Fixations {' or '.join(outside)} are dropped.")
    if recipe.drift != "none":
        steps.append(f"Vertical drift is corrected by the method “{recipe.drift}”.")
    return steps

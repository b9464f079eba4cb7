"""Saliency maps from any source, and the comparison of any two.

A saliency map is one value for each word of a text. Readers' gaze gives one (a word's total
reading time), a model gives one (the gradient on a word), and so does a baseline (a word's
length). All three are *sources* of maps, and an analysis takes any two of them. So the code that
compares a model with people also compares two groups of people, or two models.

    maps = Maps(session, open_corpus(session, "reviews"))
    gaze = maps.get(Source.parse("gaze:total_time,group=native"))
    length = maps.get(Source.parse("baseline:length"))
    likeness(maps, length, gaze, "spearman", Choices.parsed({})).values  # one for each item

Read these first:

- `sources`: a `Source` is the name of a map.
- `maps`: `Maps` computes a corpus's maps from their names, by way of `gaze_maps`, `run_maps` and
  `baseline_maps`.
- `saliency_map`: a `SaliencyMap` holds the values.
- `choices`: `Choices` are what the user chose on a page. They fill in the sources' qualifiers.
- `comparison`: how alike two maps are, item by item. The arithmetic is in `metrics`.
- `findings`: a score with its baselines and noise ceiling, and what the conclusion depends on.
- `views` and `view_kinds`: what a feature makes of all this for its page.

Pages, the JSON API, exports and jobs all read maps through here, so they cannot disagree.
"""

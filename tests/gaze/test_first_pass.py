import numpy as np

from gazelens.gaze.first_pass import first_passes
from gazelens.gaze.measures import measure_words
from gazelens.gaze.trials import Fixations, Layout, Trial
from gazelens.text.words import Text


def test_first_passes_leave_out_line_ends_and_punctuation():
    text = Text.split("t", "aa bbbb cc, dd ee ffff gg")
    line = np.array([0, 0, 0, 0, 1, 1, 1])
    left, right = (text.spans - 15 * line[:, None]).T * 10.0
    layout = Layout(text.spans, boxes=np.column_stack([left, 30 * line, right, 30 * line + 20]))
    fixations = Fixations(np.full(7, 200.0), text.spans[:, 0], x=left + 10)
    measures = measure_words(fixations, layout, text.spans)
    time, covariates = first_passes(
        Trial("t", "a", measures, layout=layout, fixations=fixations), text
    )
    assert np.flatnonzero(time > 0).tolist() == [1, 5]
    assert covariates[1].tolist() == [1, 2, 1]

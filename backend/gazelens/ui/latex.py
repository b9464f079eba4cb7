"""Tables as LaTeX."""

from gazelens.ui.printing import Printed

_ESCAPES = {sign: f"\\{sign}" for sign in "#$%&_{}"} | {sign: f"{{{sign}}}" for sign in "[]*"}
_ESCAPES |= {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
_ESCAPES |= {"<": "$<$", ">": "$>$", "|": "$|$", "−": "$-$", "×": r"$\times$", "ρ": r"$\rho$"}
_ESCAPED = str.maketrans(_ESCAPES)
_WIDEST = 34  # characters; a column of longer texts wraps


def escaped(text: str) -> str:
    return " ".join(text.split()).translate(_ESCAPED)


def latex_table(table: Printed, caption: str) -> str:
    lengths = [max(map(len, column)) for column in zip(table.headings, *table.rows, strict=True)]
    shapes = [
        "r" if is_number else "l" if length <= _WIDEST else "p{6cm}"
        for is_number, length in zip(table.is_number, lengths, strict=True)
    ]
    head, *body = (" & ".join(map(escaped, row)) + r" \\" for row in [table.headings, *table.rows])
    notes = f" In all rows, {'; '.join(table.notes)}." * bool(table.notes)
    lines = [
        r"% Needs \usepackage{booktabs, graphicx}",
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{escaped(caption + notes)}}}",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{''.join(shapes) or 'l'}}}",
        *(r"\toprule", head, r"\midrule", *body, r"\bottomrule"),
        r"\end{tabular}}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"

"""The scatterplot, the selected words in context, and the other values of the template."""

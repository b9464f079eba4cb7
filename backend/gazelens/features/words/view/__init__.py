"""From a stored corpus to its words, their slices, the selection and the finding."""

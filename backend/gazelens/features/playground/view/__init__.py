"""What the playground answers: a text's map by a model, and how people would read it."""

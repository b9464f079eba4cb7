"""Attribution runs with their scores and outputs, and the models that were trained here."""

"""The models that forms, the demo and the doctor take unless another is named."""

QUESTION_MODEL = "distilbert-base-cased-distilled-squad"
SENTIMENT_MODEL = "distilbert-base-uncased-finetuned-sst-2-english"
SUMMARY_MODEL = "facebook/bart-large-cnn"

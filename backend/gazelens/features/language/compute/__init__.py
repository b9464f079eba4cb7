"""The taggers, parser and classifiers of Barrett (2018), in NumPy, SciPy and scikit-learn."""

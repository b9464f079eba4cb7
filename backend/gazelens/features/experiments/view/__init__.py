"""A controlled experiment's contrast, and the factors and regions that it is made from.

`design` checks the choices, `trial_rows` gives each trial its level and value, `samples` tests
them, `finding` puts the tests into words, and `contrast` joins these steps.
"""

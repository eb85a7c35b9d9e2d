"""Explains failures: from failed cases to the short list of findings in a result.

`case_findings.py` gives each failed case its cause, by asking `model/causes.py`. `wrong_answers.py`
makes one finding of all wrong answers, by matching them with `known_mistakes.py`.
`final_findings.py` removes repeats and says what each finding costs.
"""

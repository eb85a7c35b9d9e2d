"""`grader.grade`, which shows the report in a Jupyter or Colab notebook.

api.py runs the `grade` command in a new process and wraps its Result. When no path is given,
history.py first writes the cells that have been run as a notebook, to be the submission.
"""

"""`grader.grade`, which shows the report in a Jupyter or Colab notebook."""

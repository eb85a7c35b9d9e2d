"""A whole class: grading it, the folder of its results, and gradebooks."""

"""Runs inside the sandbox, in one process with the student's code. Nothing here is trusted."""

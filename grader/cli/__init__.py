"""The `grade` command. Start at main.py, which picks the subcommand and turns errors into statuses.

Each subcommand's options are in the file of its name, and those of `grade ASSIGNMENT` in grade.py.
These files import anything heavy inside their functions, so that --help stays quick. For the same
reason, code that runs a long command and prints its progress is apart, in a file NAME_output.py.
"""

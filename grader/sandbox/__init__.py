"""Starts a worker, the process that runs a student's code, and talks to it.

Start at workspace.py. A Workspace fills a temporary folder, the stage, with the worker's code and
the submission, and starts workers that see only that. A Connection (connection.py) sends one of
them requests; if it dies, exit_cause.py says why.

Each kind of sandbox implements Sandbox from base.py: docker.py, apptainer.py, bubblewrap.py,
other_user.py, and local.py for none. selection.py picks one, and image.py builds the containers'.
"""

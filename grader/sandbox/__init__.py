"""Places to run a worker: Docker, bubblewrap or a plain process, behind one small interface."""

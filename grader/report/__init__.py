"""A Result as text or as a page. Renderers read the Result and nothing else."""

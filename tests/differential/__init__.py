"""Cases that a real GPU and the virtual one both run."""

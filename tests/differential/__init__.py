"""Cases that a real GPU and the virtual one both run. See docs/virtual-gpu.md."""

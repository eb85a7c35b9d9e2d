"""The CUDA runtime library, for compiled CUDA C, answered by the virtual GPU."""

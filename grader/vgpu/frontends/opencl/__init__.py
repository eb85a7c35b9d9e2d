"""PyOpenCL on the virtual GPU. `frontend.py` is the way in."""

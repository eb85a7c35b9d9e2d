"""What a call runs on. Each device is entered around the call, and leaves a trace in the reply.

`base.py` is the interface and the plain CPU. `virtual_gpu.py` installs the front ends of
`grader.vgpu` as the program imports their libraries. `real_gpu.py` records a card through
`cupti.py`, or `opencl.py` for OpenCL, which CUPTI does not see.
"""

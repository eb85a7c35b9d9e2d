"""The ways to call a submission other than as a function of host arrays.

`program.py` runs it whole, with arguments, input and files. `device_call.py` puts a check's arrays
on the device, for a function of device pointers or a kernel that the check launches. What differs
by language is in `in_python.py` and `in_c.py`.
"""

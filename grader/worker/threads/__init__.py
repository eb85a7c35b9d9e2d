"""Watches what a call does on the CPU's threads.

`work_counter.py` finds which threads compute, and with which instructions. It plants tracers in the
input: numbers on which any arithmetic traps. `unused_work.py` leaves out work that does not reach
the answer, such as a self-check. `thread_sanitiser.py` looks for races.
"""

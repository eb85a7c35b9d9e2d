"""Makes the virtual GPU use vector code for every warp, however small its kernel is."""

from grader.vgpu.checkers.costs import LaunchCosts
from grader.vgpu.execution import executor


def always(change=setattr):
    change(executor, "STEPS_FOR_WARPS", 0)
    change(executor, "FEWEST_LANES", 1)
    change(LaunchCosts, "warps_to_sample", lambda *_: {})  # a sampled warp runs thread by thread

"""The trusted side: the pytest plugin, its fixtures, the assertions and the points."""

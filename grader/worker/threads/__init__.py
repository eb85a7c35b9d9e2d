"""What a call did on the CPU's threads: its arithmetic, and its races."""

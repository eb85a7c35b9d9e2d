"""Words for what the runtime sees go wrong in a kernel: one file for each kind of fault."""

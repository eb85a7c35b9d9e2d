"""OpenACC and OpenMP offload, as GCC compiles them for NVIDIA's cards.

GCC turns a region into PTX, and each directive into a call of its runtime, libgomp. On a card that
runtime answers. Here we do, since it would pack a directive's arrays into one allocation, where a
stray index is not seen, and end the process at a wrong clause. Start at `dispatch.py`.

- `openacc.py` and `openmp.py` have a method for each call, and `host.c` goes in front of them.
- `mappings.py` keeps the device's copies of host data, as `clauses.py` says. `regions.py` launches
  kernels on them. `rows.py` adds the sections of two dimensions, which GCC lacks.
- `queues.py` gives each `async` queue a stream. `results.py` finds data that never comes back.
- `tasks.py` orders OpenMP's `nowait` work, and compares the `footprints.py` of what is unordered.
- `rewriting.py` changes the text of clauses that GCC gets wrong or lacks.
- `images.py`, `gcc_ptx.py` and `teams.py` make GCC's PTX ready for the virtual GPU.
- `reductions.py` reads the source for the one mistake that leaves no trace in a run.
"""

"""Grades a whole class (`grade batch`), and makes gradebooks from the results (gradebook/).

Start at `Batch.run` in run.py. class_import.py copies each student's files into the batch's folder
(folder.py reads it, folder_writer.py writes it). job_queue.py hands what is not yet graded to the
Dask workers in worker_pool.py. A worker grades each Job in a new process (machine.py,
job_process.py), and retries.py says whether its Outcome can be believed. history.py then notes
whose marks changed, and class_page.py comes last.

Progress is kept only in the folder, so running a stopped batch again carries on where it stopped.
"""

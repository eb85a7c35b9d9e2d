"""Each case runs on three ranks, and returns nothing."""

import ctypes
import itertools
import threading
import time

import cupy as cp
import numpy as np
from mpi4py import MPI

world = MPI.COMM_WORLD
rank = world.rank
before, after = (rank - 1) % 3, (rank + 1) % 3
cp.cuda.Device(rank).use()


def ready(values):
    array = cp.asarray(np.float32(values))
    cp.cuda.Device().synchronize()
    return array


def case_collectives_give_their_values():
    def after_call(call, size, *given, **options):
        result = ready([-1] * size)
        call(*given, result, **options)
        return result.get().tolist()

    own, three = ready([rank + 1]), ready(np.arange(3) + 10 * rank)
    assert after_call(world.Allreduce, 1, own) == [6]
    assert after_call(world.Reduce, 1, own, op=MPI.MAX, root=1) == [3 if rank == 1 else -1]
    assert after_call(world.Scan, 1, own) == [[1, 3, 6][rank]]
    assert after_call(world.Exscan, 1, own) == [[-1, 1, 3][rank]]
    assert after_call(world.Allgather, 3, own) == [1, 2, 3]
    assert after_call(world.Gather, 3, own) == ([-1] * 3 if rank else [1, 2, 3])
    assert after_call(world.Scatter, 1, three, root=2) == [20 + rank]
    assert after_call(world.Alltoall, 3, three) == [rank, 10 + rank, 20 + rank]
    assert after_call(world.Reduce_scatter_block, 1, three) == [30 + 3 * rank]
    assert after_call(world.Reduce_scatter, 1, three, recvcounts=[1] * 3) == [30 + 3 * rank]
    world.Ibcast(three, root=1).Wait()
    assert three.get().tolist() == [10, 11, 12]
    world.Gather(own if rank else MPI.IN_PLACE, three)
    assert three.get().tolist() == ([10, 11, 12] if rank else [10, 2, 3])
    assert world.Split(rank % 2).allgather(rank) == ([1] if rank == 1 else [0, 2])
    assert world.allreduce([rank]) == [0, 1, 2]


def case_a_gpu_that_was_chosen_on_import_stays_chosen():
    assert cp.empty(1).device.id == rank


def case_any_source_takes_turns():
    if rank:
        world.send(rank, 0), world.send(rank, 0)
    else:
        assert [world.recv() for _ in range(4)] == [1, 2, 1, 2]


def case_a_short_message_leaves_the_rest():
    cells, status = np.full(3, 7.0), MPI.Status()
    request = world.Irecv(cells, before)
    world.Send(np.ones(2), after, tag=5)
    request.Wait(status)
    assert cells.tolist() == [1, 1, 7]
    assert (status.source, status.tag, status.Get_count(MPI.DOUBLE)) == (before, 5, 2)


def case_polls_and_buffered_sends_are_no_deadlock():
    request = world.irecv(source=before)
    assert not request.Test() and not world.Iprobe()
    world.Barrier()
    MPI.Attach_buffer(bytearray(1000))
    world.bsend(rank, after), world.bsend(-rank, after)
    assert MPI.Request.waitany([request]) == (0, before)
    while not world.Iprobe():
        pass
    assert world.recv() == -before


def case_a_collective_that_does_not_block_lets_messages_pass():
    request = world.Ibarrier() if rank == 0 else None
    world.sendrecv(rank, after, source=before)
    (request or world.Ibarrier()).Wait()


def case_a_gpus_cells_can_be_packed():
    packed, cells = cp.empty(12, "B"), ready([0, 0, 0])
    position = MPI.FLOAT.Pack(ready([rank, 5]), packed, 0, world)
    assert MPI.FLOAT.Pack(np.float32([7]), packed, position, world) == 12
    world.Sendrecv_replace([packed, MPI.PACKED], after, source=before)
    MPI.FLOAT.Unpack(packed, 0, cells, world)
    MPI.SUM.Reduce_local(ready([1, 1, 1]), cells)
    assert cells.get().tolist() == [before + 1, 6, 8]


def case_a_graph_has_neighbours():
    fan = world.Create_dist_graph_adjacent([0] if rank else [], [] if rank else [1, 2])
    got = ready([-1])
    fan.Neighbor_alltoall([ready([10, 20]), 1], [got, 1])
    assert got.get().tolist() == [[-1, 10, 20][rank]]
    line = world.Create_graph([1, 3, 4], [1, 0, 2, 1])
    assert line.neighbor_allgather(rank) == [[1], [0, 2], [1]][rank]


def case_a_group_makes_its_communicator_alone():
    if rank:
        assert world.Create_group(world.group.Incl([2, 1])).allgather(rank) == [2, 1]
    assert bool(world.Create_group(world.group.Incl([0]))) == (rank == 0)


def case_no_room_to_buffer():
    MPI.Detach_buffer()
    MPI.Attach_buffer(MPI.BUFFER_AUTOMATIC)
    world.Bsend(np.ones(1), after), world.Recv(np.ones(1), before)
    MPI.Detach_buffer()
    world.Bsend(np.ones(1), after)  # expect: mpi-error


def case_no_room_to_pack():
    MPI.FLOAT.Pack(np.ones(2, "f"), bytearray(8), 4, world)  # expect: mpi-error


def case_all_send_first():
    world.Send(np.ones(1), after)  # expect: deadlock
    world.Recv(np.ones(1), before)


def case_wrong_tag():
    world.Sendrecv(np.ones(1), after, 1, np.ones(1), before, 2)  # expect: deadlock


def case_one_skips_a_collective():
    if rank != 1:
        world.Barrier()  # expect: deadlock


def case_a_search_that_polls_for_its_end_is_no_deadlock():
    end = world.Irecv(np.ones(1), 0)
    for candidate in itertools.count():
        if (rank, candidate) == (0, 100_000):
            ends = [world.Isend(np.ones(1), other) for other in range(3)]
        if MPI.Request.Testany([end]) == (0, True):
            break
        assert not world.Iprobe(tag=1)
    MPI.Request.Waitall(ends if rank == 0 else [])


def case_a_rank_that_sleeps_between_polls_holds_no_other_up():
    for candidate in itertools.count():
        if rank and candidate == 200:
            return world.send(candidate, 0)
        if world.Iprobe():
            return world.recv(), world.recv()
        time.sleep(0.1 * (rank == 0))


def case_a_loop_that_polls_has_the_whole_time_limit():
    for _ in range(0 if rank else 80):
        assert not world.Iprobe()
        time.sleep(0.1)
    world.Barrier()


def case_a_status_can_be_polled_before_the_wait():
    got, status = np.zeros(1), MPI.Status()
    request = world.Irecv(got, before)
    world.Send(np.ones(1), after)
    while not request.Get_status(status):
        pass
    assert (got[0], status.source) == (1, before) and request
    request.Wait(status)
    assert status.source == before and not request


def case_one_test_is_no_wait():
    request = world.Irecv(np.zeros(1), before)  # expect: missing-sync
    world.Send(np.ones(1), after)
    request.Test()


def case_polls_for_ever():
    while rank == 0 and not world.Iprobe():  # expect: deadlock
        pass


def case_sleeps_between_polls_for_ever():
    while rank == 0 and not world.Iprobe():  # expect: deadlock
        time.sleep(1)


def case_the_error_is_caught():
    try:
        world.Recv(np.ones(1), before)  # expect: deadlock
    except MPI.Exception:
        return


def case_message_too_long():
    world.Sendrecv(np.ones(2), after, 0, np.ones(1), before)  # expect: mpi-error


def case_other_type():
    world.Sendrecv(np.ones(2, "f"), after, 0, np.ones(2), before)  # expect: mpi-error


def case_no_such_rank():
    if rank == 2:
        world.Send(np.ones(1), rank + 1)  # expect: mpi-error
    world.Barrier()


def case_roots_differ():
    world.Bcast(np.ones(1), root=rank)  # expect: mpi-error


def case_parts_differ():
    world.Gather(np.ones(1 + rank), np.ones(3))  # expect: mpi-error


def case_operation_does_not_fit_the_type():
    world.Allreduce(np.ones(1), np.ones(1), op=MPI.BXOR)  # expect: mpi-error


def case_past_the_device_array():
    row = ready([1, 2])
    world.Bcast([row, 3, MPI.FLOAT])  # expect: out-of-bounds


def case_kernel_is_not_waited_for():
    row = ready([1, 2]) * 2
    world.Allreduce(row, np.ones(2, "f"))  # expect: missing-sync


def case_kernel_before_the_wait():
    halo = ready([0, 0])
    request = world.Irecv(halo, before)
    world.Send(np.ones(2, "f"), after)
    cp.cuda.Device().synchronize()
    halo * 2  # expect: missing-sync
    request.Wait()


def case_host_reads_before_the_wait():
    halo = np.zeros(2)
    request = world.Irecv(halo, before)
    world.Send(np.ones(2), after)
    float(halo[0] + 1)  # expect: missing-sync
    request.Wait()


def case_upload_before_the_wait():
    halo = np.zeros(2)
    request = world.Irecv(halo, before)
    world.Send(np.ones(2), after)
    cp.asarray(halo)  # expect: missing-sync
    request.Wait()


def case_host_writes_before_the_wait():
    row = np.zeros(2)
    request = world.Isend(row, after)  # expect: missing-sync
    row[0] = 1
    world.Recv(np.ones(2), before)
    request.Wait()


def case_never_waited_for():
    world.Isend(row := np.zeros(2), after)  # expect: missing-sync
    world.Recv(row.copy(), before)


def case_unset_cells_stay_unset():
    unset, halo = cp.empty(8, "f"), np.ones(8, "f")
    world.Sendrecv(unset, after, 0, halo, before)
    float(halo[0] + 1)  # expect: uninitialised-read


def case_one_raises():
    if rank == 1:
        raise ValueError  # expect: exception
    world.Barrier()


def case_one_crashes():
    if rank == 2:
        ctypes.string_at(0)  # expect: crash
    world.Barrier()


def case_windows():
    MPI.Win.Allocate(8)  # expect: unsupported


def case_another_thread_may_yet_send():
    threading.Thread(target=threading.Event().wait).start()
    world.Recv(np.ones(1), before)  # expect: unsupported

"""Asynchronous copies, mbarriers and numbered barriers, each with the answer that NumPy gives."""

import numpy as np

from differential.instructions import Form
from differential.operands import THREADS

_THREAD = np.arange(THREADS)
_FILL = "st.global.v4.b32 [G], {A, B, A, B}; st.shared.v4.b32 [S], {0, 0, 0, 1}; bar.sync 0;"
_INIT = "mbarrier.init.shared.b64 [S+16],"
_END = "bar.sync 0; mbarrier.inval.shared.b64 [S+16]; bar.sync 0;"
_NEXT_WARP = "mov.u64 W, tile; xor.b64 %wide, %thread, 32; mad.lo.u64 W, %wide, 32, W;"
# M is thread 0's mbarrier.
_COMMON = ".reg .b64 M, T; mov.u64 M, tile; add.u64 M, M, 16;"


def _poll(test):
    """It gives up in the end, so that no mistake here can hang a card."""
    return (
        f"mov.u32 %x, 0; again: add.u32 %x, %x, 1; mbarrier.{test}; "
        "setp.gt.or.u32 P, %x, 1000000, P; @!P bra again;"
    )


def _copy(text, offset):
    return f"{_FILL} {text} ld.shared.b32 D, [S+{offset}]; bar.sync 0;"


def _copies():
    for kind, size, last in (("ca", 4, 0), ("ca", 8, 1), ("ca", 16, 1), ("cg.L2::128B", 16, 1)):
        cache, _, hint = kind.partition(".")
        copy = f"cp.async.{cache}.shared.global{'.' * bool(hint)}{hint} [S], [G], {size};"
        yield _copy(f"{copy} cp.async.wait_all;", size - 4), lambda *ab, last=last: ab[last]
    copy, wait = (
        "cp.async.ca.shared.global [S], [G], 16",
        "cp.async.commit_group; cp.async.wait_group",
    )
    yield _copy(f"{copy}, 6; {wait} 0;", 4), lambda a, b: b & 0xFFFF
    yield _copy(f"{copy}, 0; {wait} 0;", 12), lambda a, b: 0 * b
    ignored = f"setp.lt.s32 P, A, 0; {copy}, P; {wait} 0;"
    yield _copy(ignored, 12), lambda a, b: b * (a < 2**31)
    yield _copy(f"{copy}; cp.async.commit_group; {wait} 1;", 8), lambda a, b: a


def _barriers():
    copy = "cp.async.ca.shared.global [S], [G], 16"

    def across(count, before, after):
        """Reads the cell of a thread in the next warp."""
        return (
            f"{_COMMON} {_FILL} {_INIT} {count}; bar.sync 0; {before} {_poll(after)} "
            f"{_NEXT_WARP} ld.shared.b32 D, [W]; {_END}"
        )

    store, arrive = "st.shared.b32 [S], A;", "mbarrier.arrive.shared.b64 T, [M]"
    by_token, by_parity = "shared.b64 P, [M], T", "parity.shared.b64 P, [M], 0"
    tied = f"{copy}; cp.async.mbarrier.arrive"
    bulk = (
        "mbarrier.arrive.expect_tx.shared.b64 T, [M], 16; fence.proxy.async; "
        "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [S], [G], 16, [M];"
    )
    for text in (
        across(THREADS, f"{store} {arrive};", f"test_wait.{by_token}"),
        across(2 * THREADS, f"{store} {arrive}, 2;", f"try_wait.{by_token}"),
        across(
            THREADS, f"{store} mbarrier.arrive_drop.shared.b64 _, [M];", f"try_wait.{by_parity}"
        ),
        across(THREADS, f"{tied}.shared.b64 [M]; {arrive};", f"test_wait.{by_token}"),
        across(THREADS, f"{tied}.noinc.shared.b64 [M];", f"test_wait.{by_parity}"),
        across(THREADS, bulk, f"try_wait.{by_token}"),
    ):
        yield text, lambda a, b: a[_THREAD ^ 32]
    early = f"{_COMMON} {_INIT} 9; mbarrier.arrive.noComplete.shared.b64 T, [S+16], 2;"
    yield f"{early} mbarrier.pending_count.b64 D, T; {_END}", lambda a, b: 0 * a + 9
    test = "mbarrier.test_wait.shared.b64 P, [S+16], T; selp.b32 D, A, B, P;"
    yield f"{early} {test} {_END}", lambda a, b: b

    # Each pair of warps has a barrier of its own.
    start = f".reg .b32 N; mov.u32 %x, %tid.x; shr.u32 N, %x, 6; add.u32 N, N, 1; {store}"
    read = f"{_NEXT_WARP} ld.shared.b32 D, [W];"
    yield f"{start} bar.sync N, 64; {read} bar.sync 0;", lambda a, b: a[_THREAD ^ 32]
    odd = (
        "mov.b32 D, B; and.b32 %x, %x, 32; setp.ne.u32 P, %x, 0; @P bar.arrive N, 64; @P bra past;"
    )
    yield (
        f"{start} {odd} barrier.sync N, 64; {read} past: bar.sync 0;",
        lambda a, b: np.where(_THREAD & 32, b, a[_THREAD ^ 32]),
    )


FAMILIES = {
    name: {Form(text, "b32", ("b32", "b32")): answer for text, answer in forms}
    for name, forms in (("copies", _copies()), ("barriers", _barriers()))
}

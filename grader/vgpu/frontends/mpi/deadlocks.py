"""Says why no rank can go on."""

import itertools
from collections.abc import Sequence

from grader.model.codes import Code
from grader.model.finding import Finding, mention
from grader.model.text import count
from grader.vgpu.errors import Unsupported
from grader.vgpu.frontends.mpi.posts import Collective, Post, Receive, Send, Waiting

_SEND_HINT = (
    "A send may wait until it is received, even if small ones return at once on your machine. "
    "Use MPI_Sendrecv, or start the receives first with MPI_Irecv."
)
_POLLING_HINT = (
    " A loop that keeps asking is stopped when time is up. If yours does work of its own and "
    "would end, try a smaller problem."
)
_COLLECTIVE_HINT = "Every rank must make the same collective calls, in the same order."
_PARTNER_HINT = "Each send needs a receive with its rank and tag, and each receive a send."


def explained(waiting: dict[int, Waiting], posts: Sequence[list[Post]], ended: set[int]) -> Finding:
    awaited = {
        rank: next(post for post in posts[rank] if post.number in waiting[rank].numbers)
        for rank in sorted(waiting)
    }
    # A rank that has reached its end, or a collective, mostly waits because of another.
    order = sorted(
        awaited,
        key=lambda n: (waiting[n].call == "MPI_Finalize", isinstance(awaited[n], Collective)),
    )
    where = waiting[order[0]].where
    if any(each.has_threads for each in waiting.values()):
        return Unsupported("a rank whose other threads may call MPI meanwhile").finding.at(where)
    sentences = [
        f"Rank {rank} has ended."
        if rank in ended
        else f"Rank {rank} {'keeps asking' if waiting[rank].is_poll else 'waits'} at "
        f"{mention(waiting[rank].where, where)}, in {waiting[rank].call}{_purpose(awaited[rank])}."
        for rank in range(len(posts))
    ]
    opening = "No rank can go on."
    hint = _hint([awaited[rank] for rank in order], list(itertools.chain(*posts)))
    if any(each.is_poll for each in waiting.values()):
        opening = "No rank sends a message or uses its GPU any more."
        hint += _POLLING_HINT
    return Finding(
        code=Code.DEADLOCK,
        message=" ".join([opening, *sentences]),
        hint=hint,
        related=next((waiting[n].where for n in order if waiting[n].where != where), None),
    ).at(where)


def disagreement(posts: list[Collective]) -> Finding | None:
    """Between the members' calls of one collective."""
    for one, other in itertools.product(posts, repeat=2):
        given, taken = one.gives.get(other.rank), other.takes.get(one.rank)
        there = f"rank {other.rank}, at {mention(other.where, one.where)},"
        if one.root != other.root:
            how = f"names the root {one.root}, and {there} names {other.root}"
        elif None not in (one.operator, other.operator) and one.operator != other.operator:
            how = f"has another operation than {there.rstrip(',')}"
        elif one.element and other.element and one.element != other.element:
            how = f"has {one.element}, and {there} has {other.element}"
        elif given is not None and taken is not None and given != taken:
            how = f"sends {count(given, 'byte')}, and {there} expects {taken:,}"
        else:
            continue
        return Finding(
            code=Code.MPI_ERROR,
            message=f"In {one.call}, rank {one.rank} {how}.",
            hint="All ranks must agree on the root, the type and the counts. A count is of "
            "elements, for one rank. Parts of unlike sizes need the form that ends in v.",
            related=None if other.where == one.where else other.where,
        ).at(one.where)
    return None


def _purpose(post: Post) -> str:
    if isinstance(post, Send):
        return f", to send to rank {post.target} with tag {post.tag}"
    if isinstance(post, Receive):
        source = "any rank" if post.source is None else f"rank {post.source}"
        return f", to receive from {source}" + f" with tag {post.tag}" * (post.tag is not None)
    return ""


def _hint(awaited: list[Post], posts: list[Post]) -> str:
    sends = [post for post in posts if isinstance(post, Send)]
    receives = [post for post in awaited if isinstance(post, Receive)]
    for receive, send in itertools.product(receives, sends):
        if send.target == receive.rank and receive.source in (None, send.rank):
            if send.communicator != receive.communicator:
                return f"Rank {send.rank} sends to rank {send.target} in another communicator."
            return (
                f"Rank {send.rank} sends with tag {send.tag}, and rank {receive.rank} asks for "
                f"tag {receive.tag}. The two must be equal."
            )
    if isinstance(awaited[0], Collective):
        return _COLLECTIVE_HINT
    senders = {post.rank for post in awaited if isinstance(post, Send)}
    is_mutual = any(isinstance(post, Send) and post.target in senders for post in awaited)
    return _SEND_HINT if is_mutual else _PARTNER_HINT

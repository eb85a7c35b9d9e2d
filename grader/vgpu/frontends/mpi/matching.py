"""Pairs the ranks' operations, and decides which rank may go on.

A send is over only once it is received, and a collective only once all have joined it. Whatever
could depend on the ranks' speeds, such as a receive from any source or a test that fails, is
decided only when all of them stand still. So every run takes the same course.
"""

import itertools
import math
from collections import Counter

from grader.model.finding import Finding, Location
from grader.vgpu.frontends.mpi import deadlocks
from grader.vgpu.frontends.mpi.posts import (
    Answer,
    Collective,
    Done,
    Enter,
    Post,
    Receive,
    Send,
    Stop,
    Waiting,
)

# A loop that polls may be waiting, or working on the host. As with any loop, only time can tell.
# Asking here is slow, so after some polls in a row the ranks get turns in which all of theirs fail.
_SINGLE_POLLS = 100
_TURN_SECONDS = 0.05
# Of a rank's own time. A line that has polled without end once gets less in later calls.
_POLLING_SECONDS, _SECONDS_AGAIN = 5, 0.5

_new_communicators = itertools.count(2)  # after the world and a rank by itself
_endless_polls: set[Location | None] = set()


class Matcher:
    def __init__(self, size: int) -> None:
        self.size = size
        self.inside: set[int] = set()  # ranks that are in a collective of MPICH's
        self.ended: set[int] = set()
        self._waiting: dict[int, Waiting] = {}
        self._open: list[list[Post]] = [[] for _ in range(size)]
        self._met: list[dict[int, Post]] = [{} for _ in range(size)]
        self._served = Counter[tuple[int, int]]()  # by a receive from any source
        self._polls = 0  # that have failed in a row, while nothing else happened
        self._polling_since: dict[int, float] = {}
        self._verdict: Finding | None = None

    def post(self, post: Post) -> None:
        self._open[post.rank].append(post)
        if not _is_probe(post):
            self._polls = 0

    def wait(self, rank: int, waiting: Waiting) -> None:
        self.inside.discard(rank)
        self._waiting[rank] = waiting
        if waiting.has_worked:
            self._polls = 0

    def end(self, rank: int) -> None:
        self.ended.add(rank)
        self._waiting.pop(rank, None)

    def answers(self, failure: Finding | None = None) -> dict[int, Answer]:
        """For the ranks that can go on. A `failure` of one stops the rest, when they are stuck."""
        while self._match(is_still=False):
            pass
        answers = self._completed(for_any=False) or self._entered()
        if not answers and self._waiting and len(self._waiting) + len(self.ended) == self.size:
            self._verdict = self._verdict or failure
            answers = self._completed(for_any=True)
            if not answers and self._match(is_still=True):
                return self.answers(failure)
            answers = answers or self._not_yet() or self._stopped()
        for rank in answers:
            del self._waiting[rank]
        return answers | (self.answers(failure) if answers else {})

    def _match(self, *, is_still: bool) -> bool:
        """One pair. Messages from one rank keep their order, and so do receives."""
        for rank, posts in enumerate(self._open):
            receives = [post for post in posts if isinstance(post, Receive)]
            for place, receive in enumerate(receives):
                if receive.source is None and not is_still:
                    continue
                sends = [
                    send
                    for send in self._first_sends(receive)
                    if not any(earlier.accepts(send) for earlier in receives[:place])
                ]
                if sends:
                    send = min(sends, key=lambda each: self._served[rank, each.rank])
                    self._close(receive, send)
                    if receive.takes:
                        self._served[rank, send.rank] += receive.source is None
                        self._close(send, receive)
                    return True
        return False

    def _first_sends(self, receive: Receive) -> list[Send]:
        firsts = (
            next((post for post in posts if isinstance(post, Send) and receive.accepts(post)), None)
            for posts in self._open
        )
        return [send for send in firsts if send]

    def _close(self, post: Post, met: Post) -> None:
        posts = self._open[post.rank]
        del posts[next(place for place, other in enumerate(posts) if other is post)]
        self._met[post.rank][post.number] = met

    def _completed(self, *, for_any: bool) -> dict[int, Answer]:
        answers: dict[int, Answer] = {}
        for rank, waiting in self._waiting.items():
            over = [number for number in waiting.numbers if number in self._met[rank]]
            if over and waiting.for_any == for_any and (for_any or over == waiting.numbers):
                answers[rank] = Done({number: self._met[rank].pop(number) for number in over})
        return answers

    def _gathered(self) -> list[list[Collective]]:
        """Each communicator's next collective, if all its members have started one."""
        firsts: dict[object, dict[int, Collective]] = {}
        for post in itertools.chain(*self._open):
            if isinstance(post, Collective):
                firsts.setdefault(post.communicator, {}).setdefault(post.rank, post)
        groups = (list(by_rank.values()) for by_rank in firsts.values())
        return [posts for posts in groups if len(posts) == len(posts[0].communicator.members)]

    def _entered(self) -> dict[int, Answer]:
        for posts in self._gathered():
            are_free = all(post.rank in self._waiting for post in posts)
            if are_free and len({post.kind for post in posts}) == 1:
                if deadlocks.disagreement(posts):
                    continue
                doubt = next((post.doubt for post in posts if post.doubt), None)
                number, last = next(_new_communicators), max(posts, key=lambda post: post.ms)
                for post in posts:
                    self._close(post, last)
                    self.inside.add(post.rank)
                return {post.rank: Enter(post.number, number, doubt) for post in posts}
        return {}

    def _not_yet(self) -> dict[int, Answer]:
        polling = {rank: each.seconds for rank, each in self._waiting.items() if each.is_poll}
        if self._verdict or not polling:
            return {}
        if not self._polls:
            self._polling_since.clear()
        self._polls += 1
        lasted = [now - self._polling_since.setdefault(rank, now) for rank, now in polling.items()]
        lines = {self._waiting[rank].where for rank in polling}
        is_known = lines <= _endless_polls
        most = _SECONDS_AGAIN if is_known else _POLLING_SECONDS
        left = max(min(self._waiting[rank].seconds_left for rank in polling), 0)
        has_time = 0 < left < math.inf and not is_known  # no less than any other loop would
        if not has_time and (min(lasted) > most or max(lasted) > 2 * most):
            _endless_polls.update(lines)
            return {}
        for rank in polling:
            self._open[rank] = [post for post in self._open[rank] if not _is_probe(post)]
        # Turns grow, so that a rank which sleeps between its polls does not hold the others up.
        turn = min(max(lasted) / 8, left) + _TURN_SECONDS * (self._polls > _SINGLE_POLLS)
        return dict.fromkeys(polling, Done({}, turn))

    def _stopped(self) -> dict[int, Answer]:
        alike = (posts for posts in self._gathered() if len({post.kind for post in posts}) == 1)
        self._verdict = (
            self._verdict
            or next(filter(None, map(deadlocks.disagreement, alike)), None)
            or deadlocks.explained(self._waiting, self._open, self.ended)
        )
        return dict.fromkeys(self._waiting, Stop(self._verdict))


def _is_probe(post: Post) -> bool:
    return isinstance(post, Receive) and post.is_probe


class Alone:
    """The link of a program's only rank."""

    def __init__(self) -> None:
        self._matcher = Matcher(1)

    def post(self, post: Post) -> None:
        self._matcher.post(post)

    def wait(self, waiting: Waiting) -> Answer:
        self._matcher.wait(0, waiting)
        return self._matcher.answers()[0]

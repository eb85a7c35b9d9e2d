"""What crosses from the worker is data, and is checked."""

import contextlib
import io

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader.model import wire
from grader.model.messages import Opaque, Reply

DECODER = msgspec.json.Decoder(Reply)


def encoded(value):
    stream = io.BytesIO()
    wire.send(stream, Reply(), value)
    return stream.getvalue()


def received(data):
    return wire.receive(io.BytesIO(data), DECODER)[1]


def test_values_survive():
    strided = np.arange(12, dtype=">f4").reshape(3, 4).T
    array, times = received(
        encoded([strided, {"ms": np.float32(0.5), "n": np.int8(3), "x": np.inf}])
    )
    assert array.dtype == np.float32 and (array == strided).all()
    assert times == {"ms": 0.5, "n": 3, "x": np.inf}
    assert received(encoded(np.empty((0, 3)))).shape == (0, 3)


def test_objects_and_cycles_do_not_cross():
    cycle = []
    cycle.append(cycle)
    assert received(encoded(print)) == Opaque("builtin_function_or_method")
    assert received(encoded(cycle)) == ((((Opaque("list"),),),),)


@pytest.mark.parametrize(("dtype", "shape"), [("|O", [1]), ("<f8", [10**6, 10**6]), ("<f8", [-1])])
def test_forged_arrays_are_refused(dtype, shape):
    header = msgspec.json.encode({"value": {"type": "Array", "dtype": dtype, "shape": shape}})
    with pytest.raises(wire.ProtocolError):
        received(len(header).to_bytes(8, "little") + header)


@given(st.integers(0, 400), st.binary(max_size=4), st.integers(0, 4))
def test_mangled_messages_give_a_value_or_a_known_error(position, inserted, removed):
    data = encoded((np.ones(3), {"ms": 1.5}))
    with contextlib.suppress(wire.ProtocolError, EOFError):
        value = received(data[:position] + inserted + data[position + removed :])
        assert value is None or isinstance(value, tuple)

"""The graph API."""

import numpy as np
import pytest

from tests.libs.cudnn.convolutions import Case
from tests.libs.cudnn.operands import TYPES, assert_near, dnn, each_layout, random, unwritten
from tests.libs.harness import Device, constants

CASE = Case((2, 8, 9, 7), (16, 4, 3, 3), pad=(1, 2), stride=(2, 1), dilation=(1, 2))
UNGROUPED = Case((2, 8, 9, 7), (16, 8, 3, 3), pad=(1, 1))
STORAGE = {"INT64": np.int64, "FLOAT": np.float32, "BOOLEAN": np.bool_}
STORAGE |= dict.fromkeys(("BACKEND_DESCRIPTOR", "HANDLE", "VOID_PTR"), np.uint64)


def create(kind):
    return dnn.ask("BackendCreateDescriptor", f"CUDNN_BACKEND_{kind}_DESCRIPTOR")


def build(kind, prefix=None, **attributes):
    """An attribute is its type and its elements, or else just a descriptor."""
    descriptor = create(kind)
    for name, given in attributes.items():
        type_name, *values = given if isinstance(given, tuple) else ("BACKEND_DESCRIPTOR", given)
        numbers = [constants()[value] if isinstance(value, str) else value for value in values]
        elements = np.array(numbers, STORAGE.get(type_name, np.int32))
        names = f"CUDNN_ATTR_{prefix or kind}_{name}", f"CUDNN_TYPE_{type_name}"
        dnn.BackendSetAttribute(descriptor, *names, len(elements), elements)
    dnn.BackendFinalize(descriptor)
    return descriptor


def tensor(number, like, is_virtual=False):
    return build(
        "TENSOR",
        UNIQUE_ID=("INT64", number),
        DATA_TYPE=("DATA_TYPE", "CUDNN_DATA_FLOAT" if is_virtual else TYPES[like.dtype]),
        DIMENSIONS=("INT64", *like.shape),
        STRIDES=("INT64", *like.steps),
        BYTE_ALIGNMENT=("INT64", 16),
        IS_VIRTUAL=("BOOLEAN", is_virtual),
    )


def convolution(case, direction, **tensors):
    sliding = build(
        "CONVOLUTION",
        COMP_TYPE=("DATA_TYPE", "CUDNN_DATA_FLOAT"),
        CONV_MODE=("CONVOLUTION_MODE", case.mode),
        SPATIAL_DIMS=("INT64", 2),
        PRE_PADDINGS=("INT64", *case.pad),
        POST_PADDINGS=("INT64", *case.pad),
        FILTER_STRIDES=("INT64", *case.stride),
        DILATIONS=("INT64", *case.dilation),
    )
    kind = f"OPERATION_CONVOLUTION_{direction}"
    factors = {"ALPHA": ("FLOAT", 1), "BETA": ("FLOAT", 0)}
    return build(kind, kind.replace("BACKWARD", "BWD"), CONV_DESC=sliding, **factors, **tensors)


def pointwise(mode, **attributes):
    precision = "DATA_TYPE", "CUDNN_DATA_FLOAT"
    how = build("POINTWISE", MODE=("POINTWISE_MODE", f"CUDNN_POINTWISE_{mode}"), MATH_PREC=precision)
    return build("OPERATION_POINTWISE", PW_DESCRIPTOR=how, **attributes)


def read(descriptor, name, type_name, room):
    """Fills `room`, and returns what was written of it."""
    names = f"CUDNN_ATTR_{name}", f"CUDNN_TYPE_{type_name}"
    return room[: dnn.ask("BackendGetAttribute", descriptor, *names, len(room), ..., room)].tolist()


def configurations(handle, *operations):
    graph = build("OPERATIONGRAPH", OPS=("BACKEND_DESCRIPTOR", *operations), HANDLE=("HANDLE", handle))
    heuristics = build("ENGINEHEUR", OPERATION_GRAPH=graph, MODE=("HEUR_MODE", "CUDNN_HEUR_MODE_A"))
    room = np.array([create("ENGINECFG") for _ in range(30)], np.uint64)
    return read(heuristics, "ENGINEHEUR_RESULTS", "BACKEND_DESCRIPTOR", room)


def first_plan(handle, operations):
    for configuration in configurations(handle, *operations):
        try:
            return build("EXECUTION_PLAN", HANDLE=("HANDLE", handle), ENGINE_CONFIG=configuration)
        except AssertionError:
            continue
    pytest.fail("no engine takes the graph")


def run(handle, operations, tensors):
    """The tensors' ids are their places."""
    plan = first_plan(handle, operations)
    (size,) = read(plan, "EXECUTION_PLAN_WORKSPACE_SIZE", "INT64", np.zeros(1, np.int64))
    pack = build(
        "VARIANT_PACK",
        UNIQUE_IDS=("INT64", *range(len(tensors))),
        DATA_POINTERS=("VOID_PTR", *(each.memory.address for each in tensors)),
        WORKSPACE=("VOID_PTR", Device(np.zeros(size + 1, np.uint8)).address),
    )
    for operation in operations:
        dnn.BackendDestroyDescriptor(operation)
    dnn.BackendExecute(handle, plan, pack)


@each_layout
def test_every_direction(handle, rng, layout):
    given = [random(rng, shape, np.float16, layout) for shape in (CASE.x, CASE.w, CASE.y)]
    y, dx, dw = CASE.results(*(each.values for each in given))
    for direction, names, place, expected in [
        ("FORWARD", "X W Y", 2, y),
        ("BACKWARD_DATA", "DX W DY", 0, dx),
        ("BACKWARD_FILTER", "X DW DY", 1, dw),
    ]:
        tensors = [*given[:place], unwritten(expected.shape, np.float16, layout), *given[place + 1 :]]
        named = {name: tensor(number, tensors[number]) for number, name in enumerate(names.split())}
        run(handle, [convolution(CASE, direction, **named)], tensors)
        assert_near(tensors[place], expected)


def test_a_fused_graph_in_any_order(handle, rng):
    shapes = UNGROUPED.x, UNGROUPED.w, UNGROUPED.y, (1, 16, 1, 1), UNGROUPED.y
    x, w, z, bias, y = tensors = [random(rng, shape, np.float16, "NHWC") for shape in shapes]
    real = [tensor(number, each) for number, each in enumerate(tensors)]
    sums, added, biased = (tensor(number, y, is_virtual=True) for number in (10, 11, 12))
    operations = [
        pointwise("RELU_FWD", XDESC=biased, YDESC=real[4]),
        convolution(UNGROUPED, "FORWARD", X=real[0], W=real[1], Y=sums),
        pointwise("ADD", XDESC=added, BDESC=real[3], YDESC=biased),
        pointwise("ADD", XDESC=sums, BDESC=real[2], YDESC=added, ALPHA2=("FLOAT", 0.5)),
    ]
    run(handle, operations, tensors)
    expected = UNGROUPED.results(x.values, w.values, y.values)[0] + 0.5 * z.values + bias.values
    assert_near(y, np.maximum(expected, 0))


def test_a_term_with_a_factor_of_zero_is_not_read(handle, rng):
    x, y = random(rng, (2, 8, 4, 4), np.float32), unwritten((2, 8, 4, 4), np.float32)
    terms = {"XDESC": tensor(0, x), "BDESC": tensor(1, y), "ALPHA2": ("FLOAT", 0)}
    run(handle, [pointwise("ADD", YDESC=tensor(2, y), **terms)], [x, y, y])
    assert_near(y, x.values)


def test_a_graph_that_pobi_lacks_has_no_engine(handle, rng):
    x = random(rng, (2, 8, 4, 4), np.float32)
    assert configurations(handle, pointwise("ERF", XDESC=tensor(0, x), YDESC=tensor(1, x))) == []
    message = np.zeros(200, np.uint8)
    dnn.result("GetLastErrorString", message, len(message))
    assert b"pointwise mode 20 is not implemented" in message.tobytes()


def test_descriptors_must_be_whole_and_final(handle):
    empty, number = create("TENSOR"), np.zeros(1, np.int64)
    assert dnn.status("BackendFinalize", empty).startswith("BAD_PARAM")
    names = "CUDNN_ATTR_TENSOR_UNIQUE_ID", "CUDNN_TYPE_INT64"
    assert dnn.status("BackendGetAttribute", empty, *names, 1, None, number) != "SUCCESS"
    assert dnn.status("BackendExecute", handle, create("EXECUTION_PLAN"), create("VARIANT_PACK")) != "SUCCESS"

import numpy as np

from gpu_infer_node.compiler.memory import plan_memory
from support.graphs import Net


def dispatched(net):
    graph = net.graph()
    names = [*graph.inputs, *(node.output for node in graph.nodes)]
    return plan_memory(graph, dict.fromkeys(names, "float32"))


def test_a_fused_layer_keeps_its_last_tensors_name():
    net = Net()
    x = net.input(1, 4, 3, 3)
    y = net.conv(x, 4, 4)
    net.output(net.op("Add", x, net.op("Mul", y, net.op("Sigmoid", y)), name="last"))
    (node,) = net.graph().nodes
    assert (node.op, node.output, [step.op for step in node.epilogue]) == (
        "Conv",
        "last",
        ["Swish", "Add"],
    )


def test_a_tensor_that_is_also_an_output_is_not_fused_away():
    net = Net()
    y = net.conv(net.input(1, 4, 3, 3), 4, 4)
    assert [node.op for node in net.output(y, net.op("Relu", y)).graph().nodes] == [
        "Conv",
        "Elementwise",
    ]


def test_shape_arithmetic_is_folded():
    net = Net()
    x = net.input(1, 4, 3, 5)
    batch = net.op("Slice", net.op("Shape", x), [0], [2])
    net.output(net.op("Reshape", x, net.op("Concat", batch, np.array([-1]), axis=0), name="y"))
    graph = net.graph()
    assert ([node.op for node in graph.nodes], graph.shapes["y"]) == (["Move"], (1, 4, 15))


def test_a_chain_of_moves_is_one_dispatch():
    net = Net()
    parts = [net.op("Reshape", net.input(1, 5, n, n), [1, 5, -1]) for n in (2, 3)]
    net.output(net.op("Transpose", net.op("Concat", *parts, axis=2), perm=[0, 2, 1]))
    assert [node.op for node in dispatched(net).dispatched] == ["Move"]


def test_concat_and_split_along_whole_slices_dispatch_nothing():
    net = Net()
    x = net.input(1, 4, 3, 3)
    joined = net.op("Concat", net.conv(x, 4, 8), net.conv(x, 4, 5), axis=1)
    first, second = net.op("Split", joined, [4, 9], axis=1, results=2)
    net.output(net.conv(first, 4, 2), net.conv(second, 9, 2))
    assert [node.op for node in dispatched(net).dispatched] == ["Conv"] * 4


def test_a_long_chain_reuses_two_blocks():
    net = Net()
    x = net.input(1, 4, 3, 3)
    for _ in range(9):
        x = net.conv(x, 4, 4)
    blocks = {block for block, _ in dispatched(net.output(x)).places.values()}
    assert len(blocks) == 4  # with the input's and the output's

import numpy as np

from gpu_infer_node.compiler.importer.lowering.reduce import REDUCTIONS
from support.graphs import Net, check


def test_each_reduction_over_random_axes(device, precision):
    net = Net([1, precision == "fp16"])
    for place, op in enumerate(sorted(REDUCTIONS.keys() - {"ReduceSum"})):
        shape = net.random.integers(1, 6, [4, 3, 5, 4][place % 4]).tolist()
        axes = net.random.permutation(len(shape))[: 1 + place % 2].tolist()
        x = net.op("Add", net.op("Sigmoid", net.input(*shape)), 0.5)
        net.output(net.op(op, x, axes=axes, keepdims=place % 2))
    check(net.output(net.op("ReduceSum", net.input(2, 3, 8), [1])), device, precision)


def test_softmax_on_every_axis(device, precision):
    net = Net()
    x = net.input(2, 5, 3, 4)
    net.output(*(net.op("Softmax", x, axis=axis) for axis in range(4)))
    net.output(net.op("LogSoftmax", net.input(3, 7)))
    check(net, device, precision)


def test_old_opsets_mean_other_things(device):
    net = Net(opset=9)
    x = net.input(2, 3, 4, 5)
    net.output(net.op("Softmax", net.op("Mul", x, 300.0), axis=1), net.op("Clip", x, min=-0.5))
    net.output(net.op("Pad", x, pads=[0, 0, 1, 0, 0, 0, 0, 2], value=7.0))
    net.output(net.op("Upsample", x, np.float32([1, 1, 2, 3]), mode="linear"))
    check(net.output(net.op("Slice", x, starts=[1], ends=[3], axes=[2])), device, "fp32")


def test_norms(device, precision):
    net = Net(opset=21)
    net.output(net.op("LayerNormalization", net.input(1, 5, 12), net.normal(12), net.normal(12)))
    net.output(net.op("LayerNormalization", net.input(2, 3, 2, 5), net.normal(3, 2, 5), axis=1))
    net.output(
        net.op(
            "GroupNormalization", net.input(1, 6, 3, 3), net.normal(6), net.normal(6), num_groups=2
        )
    )
    # Past the turns that llvmpipe allows a loop.
    net.output(
        net.op("InstanceNormalization", net.input(1, 2, 260, 260), net.normal(2), net.normal(2))
    )
    check(net, device, precision)

"""One block each of common networks, written as exporters write them, with seeded weights."""

import numpy as np

from .graphs import Net


def _size(net, x, axis):
    return net.op("Unsqueeze", net.op("Gather", net.op("Shape", x), np.int64(axis)), [0])


def _classify(net, x, channels):
    pooled = net.op("ReduceMean", x, axes=[2, 3], keepdims=0)
    return net.output(net.op("Gemm", pooled, net.normal(10, channels), net.normal(10), transB=1))


def shufflenet():
    net = Net()
    kept, x = net.op("Split", net.conv(net.input(1, 3, 8, 8), 3, 116), axis=1, results=2)
    x = net.op("Concat", kept, net.conv(x, 58, 58, (3, 3), group=58, pads=[1] * 4), axis=1)
    half = net.op("Div", _size(net, x, 1), np.int64([2]))
    groups = net.op(
        "Concat", _size(net, x, 0), np.int64([2]), half, _size(net, x, 2), _size(net, x, 3), axis=0
    )
    x = net.op("Transpose", net.op("Reshape", x, groups), perm=[0, 2, 1, 3, 4])
    return _classify(net, net.op("Reshape", x, [1, -1, 8, 8]), 116)


def ssd():
    net = Net()
    x, heads = net.op("Transpose", net.input(1, 9, 9, 3), perm=[0, 3, 1, 2]), []
    for _ in range(2):
        x = net.op(
            "Clip", net.conv(x, 3, 3, (3, 3), strides=[2, 2], auto_pad="SAME_UPPER"), 0.0, 6.0
        )
        norm = net.op("Sqrt", net.op("ReduceSum", net.op("Pow", x, 2.0), [1]))
        head = net.conv(net.op("Div", x, net.op("Add", norm, 1e-3)), 3, 14)
        heads.append(net.op("Reshape", net.op("Transpose", head, perm=[0, 2, 3, 1]), [1, -1, 7]))
    centres, sizes, logits = net.op(
        "Split", net.op("Concat", *heads, axis=1), [2, 2, 3], axis=2, results=3
    )
    priors = np.abs(net.normal(68, 2))
    boxes = net.op("Add", centres, priors), net.op("Mul", net.op("Exp", sizes), priors)
    return net.output(net.op("Concat", *boxes, axis=2), net.op("Softmax", logits, axis=2))


def efficientnet():
    net = Net()

    def swish(x):
        return net.op("Mul", x, net.op("Sigmoid", x))

    x = swish(net.conv(net.input(1, 3, 12, 12), 3, 24))
    x = swish(
        net.conv(net.op("Pad", x, [0, 0, 1, 1, 0, 0, 2, 2]), 24, 24, (5, 5), 24, strides=[2, 2])
    )
    gate = net.conv(swish(net.conv(net.op("GlobalAveragePool", x), 24, 6)), 6, 24)
    return _classify(net, net.op("Dropout", net.op("Mul", net.op("Sigmoid", gate), x)), 24)


def vit():
    net = Net(opset=13)

    def linear(x, inputs, outputs):
        return net.op(
            "Add", net.normal(outputs), net.op("MatMul", x, net.normal(inputs, outputs, scale=0.2))
        )

    def norm(x):
        centred = net.op("Sub", x, net.op("ReduceMean", x, axes=[-1]))
        variance = net.op("ReduceMean", net.op("Pow", centred, 2.0), axes=[-1])
        return net.op(
            "Mul",
            net.op("Div", centred, net.op("Sqrt", net.op("Add", variance, 1e-6))),
            net.normal(24),
        )

    patches = net.op(
        "Reshape", net.conv(net.input(1, 3, 16, 16), 3, 24, (4, 4), strides=[4, 4]), [1, 24, -1]
    )
    token = net.op(
        "Expand",
        net.normal(1, 1, 24),
        net.op("Concat", _size(net, patches, 0), np.int64([1, 1]), axis=0),
    )
    x = net.op("Concat", token, net.op("Transpose", patches, perm=[0, 2, 1]), axis=1)
    x = net.op("Add", x, net.normal(1, 17, 24))
    qkv = net.op(
        "Transpose",
        net.op("Reshape", linear(norm(x), 24, 72), [1, 17, 3, 3, 8]),
        perm=[2, 0, 3, 1, 4],
    )
    q, k, v = (net.op("Gather", qkv, np.int64(place)) for place in range(3))
    scores = net.op("Mul", net.op("MatMul", q, net.op("Transpose", k, perm=[0, 1, 3, 2])), 8**-0.5)
    mixed = net.op("Transpose", net.op("MatMul", net.op("Softmax", scores), v), perm=[0, 2, 1, 3])
    x = net.op("Add", x, linear(net.op("Reshape", mixed, [1, 17, 24]), 24, 24))
    y = linear(x, 24, 48)
    y = net.op(
        "Mul", net.op("Mul", y, net.op("Add", net.op("Erf", net.op("Div", y, 2**0.5)), 1.0)), 0.5
    )
    return net.output(linear(net.op("Gather", y, np.int64(0), axis=1), 48, 10))

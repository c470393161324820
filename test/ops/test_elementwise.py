import numpy as np

from gpu_infer_node.graph.rewrites.elementwise import ACTIVATIONS, ARITHMETIC
from support.graphs import Net, check


def test_activations(device, precision):
    net = Net()
    for scale in (3.0, 500.0):  # the second would overflow an unclamped exp
        x = net.op("Mul", net.input(1, 13, 3, 5), scale)
        net.output(*(net.op(op, x) for op in ACTIVATIONS if op != "Silu"))
        net.output(net.op("Mul", net.op("Sigmoid", x), x))
    x = net.input(7, 3)
    net.output(net.op("Clip", x, "", 0.25), net.op("Clip", x, -np.inf, 0.5))
    net.output(net.op("LeakyRelu", x, alpha=1.5), net.op("HardSigmoid", x, alpha=0.7, beta=0.1))
    check(net, device, precision)


def test_arithmetic_broadcasts_either_way(device, precision):
    net = Net()
    shapes = [(2, 5, 3, 4), (2, 5, 1, 1), (1, 5, 1, 1), (5, 1, 1), (4,), (2, 1, 3, 1), ()]
    x = net.op("Add", net.op("Sigmoid", net.input(*shapes[0])), 1.0)
    for place, shape in enumerate(shapes):
        constant = np.abs(net.normal(*shape)) + np.float32(1)
        computed = net.op("Add", net.op("Sigmoid", net.input(*shape)), 1.0)
        net.output(net.op(ARITHMETIC[place % 4], x, computed))
        net.output(net.op(ARITHMETIC[(place + 1) % 4], constant, x))
    net.output(net.op("Sub", net.input(3, 1), net.input(1, 5)))
    check(net, device, precision)


def test_dividing_by_padding_does_not_reach_the_next_layer(device, precision):
    net = Net()
    divisor = net.op("Add", net.op("Sigmoid", net.input(1, 5, 2, 2)), 1.0)
    check(
        net.output(net.conv(net.op("Div", net.input(1, 5, 2, 2), divisor), 5, 3)), device, precision
    )


def test_batch_norm_alone(device, precision):
    net = Net()
    norm = net.normal(6), net.normal(6), net.normal(6), np.abs(net.normal(6))
    y = net.op("BatchNormalization", net.input(2, 6, 3, 3), *norm, epsilon=0.1)
    check(net.output(y), device, precision)

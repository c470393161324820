import numpy as np

from support.graphs import Net, check, every_function

ARITHMETIC = ("Add", "Div", "Max", "Mul", "Min", "Sub")


def test_functions(device, precision):
    check(every_function(), device, precision)


def test_large_arguments_overflow_nothing(device):
    check(every_function(scale=500.0), device, "fp32")


def test_attributes(device, precision):
    net = Net()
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
        net.output(net.op(ARITHMETIC[place % 6], x, computed))
        net.output(net.op(ARITHMETIC[(place + 1) % 6], constant, x))
    for left, right in [
        ((3, 1), (1, 5)),
        ((2, 3, 8), (8,)),
        ((2, 3, 8), (2, 1, 1)),
        ((2, 1, 3, 2, 5), (3, 1, 5)),
    ]:
        net.output(net.op("Sub", net.input(*left), net.input(*right)))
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

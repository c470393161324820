from support.graphs import Net, check


def test_constant_weights(device, precision):
    net = Net()
    for shape, outputs in [((1, 17, 8), 12), ((2, 5, 7), 9), ((1, 3, 4, 8), 4), ((6,), 3)]:
        product = net.op("MatMul", net.inner(net.input(*shape)), net.normal(shape[-1], outputs))
        net.output(net.op("Relu", net.op("Add", product, net.normal(outputs))))
    check(net, device, precision)


def test_batches_broadcast(device, precision):
    net = Net()
    for left, right in [
        ((1, 5, 7, 3), (1, 5, 3, 9)),
        ((2, 1, 3, 4, 2), (3, 2, 5)),
        ((4,), (3, 4, 1)),
    ]:
        net.output(net.op("MatMul", net.inner(net.input(*left)), net.inner(net.input(*right))))
    check(net, device, precision)

import numpy as np
import pytest

from support.graphs import Net, check


def test_each_mover(device, precision):
    net = Net()
    x, y = net.inner(net.input(1, 13, 4, 6)), net.inner(net.input(1, 8, 4, 6))
    net.output(
        net.op("Concat", x, y, x, axis=1),
        net.op("Concat", y, net.normal(1, 8, 4, 1), axis=-1),
        net.op("Slice", x, [1, -1], [9, 0], [1, 3], [3, -2]),
        net.op("Resize", x, "", np.float32([1, 1, 2, 2]), mode="nearest"),
        net.op("Resize", y, "", "", [1, 8, 7, 5], mode="nearest", nearest_mode="ceil"),
        net.op("Transpose", net.op("Reshape", y, [1, 2, 4, 4, 6]), perm=[0, 2, 1, 4, 3]),
        net.op("Flatten", x),
        net.op("Identity", y),
        net.op("Unsqueeze", net.op("Squeeze", x, [0]), [2]),
        net.op("Expand", net.input(3, 1), [2, 3, 5]),
        net.op("Gather", x, [[3, 0], [-1, 3]], axis=1),
        net.op("DepthToSpace", y, blocksize=2, mode="CRD"),
        net.op("Pad", x, [0, 1, 2, 0, 0, 0, 1, 3], 2.5),
        net.op("Pad", x, [0, 0, 2, 1, 0, 0, 1, -1], mode="reflect"),
        net.op("Concat", *(net.op("Add", y, float(k)) for k in range(17)), axis=2),
        *net.op("Split", x, [4, 3, 6], axis=1, results=3),
    )
    check(net, device, precision)


@pytest.mark.parametrize("seed", range(3))
def test_views_and_reused_memory_in_random_graphs(device, precision, seed):
    net = Net([seed, precision == "fp16"])
    tensors = [(net.input(1, 8, 3, 5), 8)]
    for _ in range(24):
        (a, wide), (b, other) = (
            tensors[-1 - at % len(tensors)] for at in net.random.integers(5, size=2)
        )
        kind, cut = net.random.integers(3), int(net.random.choice([4, 4, 3]))
        if kind == 0 and wide + other < 40:
            tensors.append((net.op("Concat", a, b, axis=1), wide + other))
        elif kind == 1 and wide > cut:
            parts = net.op("Split", a, [cut, wide - cut], axis=1, results=2)
            tensors += zip(parts, (cut, wide - cut), strict=True)
        else:
            tensors.append((net.op("Add", a, 0.5), wide))
    net.output(*(net.op("Mul", name, 2.0) for name, _ in tensors[2::4]), tensors[-1][0])
    check(net, device, precision)

import json

import pytest

from gpu_infer_node import GpuInferError
from gpu_infer_node.vision.labels import read_labels

LABELS = ["no", "007", "Straße 青", "pallet jack"]
FILES = {
    "plain.txt": "\n".join(LABELS),
    "windows.names": "\ufeff" + " \r\n".join(LABELS) + "\r\n\r\n\r\n",
    "numbered.txt": "".join(f"{n} {label}\n" for n, label in enumerate(LABELS)),
    "numbered.csv": "".join(f"{n},{label}\n" for n, label in enumerate(LABELS)),
    "list.yaml": f"path: ../data\nnc: 4\nnames: [{', '.join(LABELS)}]  # classes\n",
    "map.YML": "names:\n" + "".join(f"  {n}: {LABELS[n]}\n" for n in (2, 0, 3, 1)),
    "list.json": "\ufeff" + json.dumps(LABELS),
    "map.json": json.dumps(dict(reversed(list(enumerate(LABELS))))),
    "inverse.json": json.dumps({label: n for n, label in enumerate(LABELS)}),
    "config.json": json.dumps({"depth": 50, "id2label": dict(enumerate(LABELS))}),
}


@pytest.mark.parametrize("name", FILES)
def test_files_as_people_save_them_give_the_same_labels(tmp_path, name):
    (tmp_path / name).write_bytes(FILES[name].encode())
    assert read_labels(tmp_path / name) == LABELS


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("gap.json", b'{"0": "a", "2": "b"}', "no gaps"),
        ("data.yaml", b"train: images\nnc: 2\n", "no labels"),
        ("cut.json", b'["a", "b"', "not valid JSON"),
        ("notepad.txt", "a\nb".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_faulty_file_is_explained(tmp_path, name, content, reason):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(GpuInferError, match=reason):
        read_labels(tmp_path / name)


def test_numbers_that_are_part_of_the_labels_stay(tmp_path):
    (tmp_path / "coins.txt").write_text("no coin\n1 euro\n2 euro\n")
    assert read_labels(tmp_path / "coins.txt") == ["no coin", "1 euro", "2 euro"]

import json
import sys

import pytest
from ament_index_python import get_package_share_path

UPSTREAM_HASHES = {
    "Detection2DArray": "214274120007f4a683866481336b70310268cfa107aebe9d594a6acf75bda968",
    "Classification": "f74db28d0eaef3afb78f48bf2161cd709a1383a0309d3454383b25be11345143",
    "LabelInfo": "3d37df4015cdf660cc851c51897f2acd957e1ca6205ba0a99aebffb9406b0783",
    "VisionInfo": "95d3116a17484ad91c9a2686e1d54890bbfc3ff6c6a2de137738c4950d45d284",
}


@pytest.mark.parametrize("name", UPSTREAM_HASHES)
def test_vision_msgs_has_the_upstream_type_hash(name, monkeypatch):
    monkeypatch.setenv("AMENT_PREFIX_PATH", sys.prefix, prepend=":")
    file = get_package_share_path("vision_msgs") / "msg" / f"{name}.json"
    hashes = {
        row["type_name"]: row["hash_string"] for row in json.loads(file.read_text())["type_hashes"]
    }
    assert hashes[f"vision_msgs/msg/{name}"] == f"RIHS01_{UPSTREAM_HASHES[name]}"

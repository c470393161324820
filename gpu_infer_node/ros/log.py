"""The package's Python log, sent to a node's."""

import logging
from typing import Any


class RosLog(logging.Handler):
    def __init__(self, logger: Any) -> None:
        super().__init__()
        self._logger = logger
        package = logging.getLogger("gpu_infer_node")
        package.setLevel(logging.INFO)
        package.addHandler(self)
        package.propagate = False

    def emit(self, record: logging.LogRecord) -> None:
        # rclpy allows one severity for each calling line.
        if record.levelno >= logging.ERROR:
            self._logger.error(self.format(record))
        elif record.levelno >= logging.WARNING:
            self._logger.warning(self.format(record))
        else:
            self._logger.info(self.format(record))

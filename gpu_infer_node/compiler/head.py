"""A detector's table of cells. The GPU finds each cell's best class, so that less is read back."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..serialisation import storable

BOX_COLUMNS = 4


@storable
@dataclass(frozen=True)
class Head:
    """An output with a row for each cell: four box numbers, perhaps objectness, and classes."""

    output: str
    cells: int
    has_objectness: bool
    in_columns: bool = False  # a cell is a column of the table, not a row

    @property
    def reduced(self) -> str:
        """The name of the GPU's table: every cell's box, then every cell's score and class."""
        return f"{self.output}/gpu_infer/best"

    @property
    def first_class(self) -> int:
        return BOX_COLUMNS + self.has_objectness

    def rows(self, table: np.ndarray) -> np.ndarray:
        return table[0].T if self.in_columns else table[0]

    def likely_cells(
        self, outputs: Mapping[str, np.ndarray], threshold: float
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The places, box numbers, scores and classes of the cells that may reach the threshold."""
        if self.reduced in outputs:
            table = outputs[self.reduced]
            boxes = table[: BOX_COLUMNS * self.cells].reshape(-1, BOX_COLUMNS)
            best = table[boxes.size : boxes.size + 2 * self.cells]
            places = np.flatnonzero(best[::2] >= threshold)
            scores, classes = best[2 * places], best[2 * places + 1].astype(int)
        else:
            rows = self.rows(outputs[self.output])
            boxes, odds = rows[:, :BOX_COLUMNS], rows[:, self.first_class :]
            # A score is the objectness times a probability, so it is never above the objectness.
            bound = rows[:, BOX_COLUMNS] if self.has_objectness else odds.max(axis=1)
            places = np.flatnonzero(bound >= threshold)
            scores, classes = odds[places].max(axis=1), odds[places].argmax(axis=1)
            scores = scores * bound[places] if self.has_objectness else scores
        return places, boxes[places].astype(float), scores.astype(float), classes

"""What follows from the order of the scores alone, which holds however the oracle rounds."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order, connected_components

from askless.base.arrays import Ints, Mask

ZERO = -1  # the place of the score 0, with which a label compares its row


class Order:
    """A graph with an arc for each statement, from its higher place to its lower one."""

    def __init__(self, high: Ints, low: Ints, strict: Mask) -> None:
        self._places, ends = np.unique(np.concatenate([[ZERO], high, low]), return_inverse=True)
        self._high, self._low = ends[1:].reshape(2, len(high)).astype(np.int32)
        self._strict = strict
        size = len(self._places)
        self._graph = csr_array((np.ones(len(high)), (self._high, self._low)), shape=(size, size))

    def labels(self) -> tuple[Ints, Mask]:
        """Places ranked above zero or below it, and which. Every arc out of zero is strict."""
        above = breadth_first_order(self._graph.T, 0)[0][1:]
        below = breadth_first_order(self._graph, 0)[0][1:]
        return self._places[np.append(above, below)], np.repeat(
            [True, False], [len(above), len(below)]
        )

    def cycle(self) -> Ints:
        """Statements that together rank a score above itself, if there are any."""
        high, low = self._high, self._low
        component = connected_components(self._graph, connection="strong")[1]
        cycle = np.flatnonzero(self._strict & (component[high] == component[low]))[-1:].tolist()
        if cycle:
            start, node = low[cycle[0]], high[cycle[0]]
            parents = breadth_first_order(self._graph, start)[1]
            while node != start:
                cycle.append(int(np.argmax((high == parents[node]) & (low == node))))
                node = parents[node]
        return np.array(cycle, dtype=np.intp)

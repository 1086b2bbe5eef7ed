"""What `hermes_fc.evaluate` returns."""

from typing import TYPE_CHECKING

from hermes_fc.evaluation.results import Runs, grouped

if TYPE_CHECKING:
    import pandas


class Evaluation(Runs):
    """An experiment's rows: one for each cell and task."""

    @property
    def cells(self) -> dict[str, "Evaluation"]:
        """The part for each point of the grid, by its label."""
        by_label = grouped(self.rows, lambda row: row.cell)
        return {label: Evaluation(rows) for label, rows in by_label.items()}

    @property
    def conclusion(self) -> str:
        """Which setting is best, by how much, and whether these tasks can tell."""
        from hermes_fc.evaluation.report.summary import conclusion, pooled  # SciPy is an extra.

        return conclusion(pooled(self.rows))

    def to_frame(self) -> "pandas.DataFrame":
        """The columns of results.csv. `harmful` is missing where it could not be judged."""
        import pandas

        return pandas.DataFrame([row.to_columns() for row in self.rows])

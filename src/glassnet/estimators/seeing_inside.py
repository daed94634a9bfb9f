"""The estimators' methods for seeing inside. Matplotlib is imported only by those that draw."""

from abc import abstractmethod
from typing import TYPE_CHECKING, Any

import polars as pl

from glassnet.files.atomic import PathLike
from glassnet.insight.explanation import Explanation, explain
from glassnet.insight.findings.finding import Finding
from glassnet.insight.reasons import Reasons
from glassnet.insight.scored import Scored
from glassnet.insight.verdict import judge, model_findings
from glassnet.model.fitted import Model

if TYPE_CHECKING:
    from glassnet.report.page import Report


class SeeingInside:
    @abstractmethod
    def _fitted(self) -> Model: ...

    def findings(self, X: Any, y: Any = None) -> list[Finding]:
        """What is wrong with the model, judged on these rows. New rows tell the most; without `y`, only of drift."""
        return model_findings(self._fitted(), X, y)

    def explain(self, X: Any, row: int = 0, *, label: Any = None, background: Any = None) -> Explanation:
        """How much each column pushed the prediction for one row of `X`, counted from 0. See `gn.explain`."""
        return explain(self._fitted(), X, row, label=label, background=background)

    def reasons(self, X: Any, count: int = 3, *, label: Any = None) -> pl.DataFrame:
        """For each row, the columns that pushed its prediction most, such as "age = 23 (+0.121)", in `reason_1` and on.

        The pushes are quicker estimates of those of `explain`, and `label` is as it is there.
        """
        return Reasons(self._fitted(), count, label).of(X)

    def report(self, X: Any, y: Any, path: PathLike = "report.html") -> "Report":
        """Write one HTML file with the score, the findings and the pictures. New rows give the fairest report."""
        from glassnet.report.page import write_report

        scored = Scored.of(self._fitted(), X, y)
        return write_report(scored, judge(scored), path)

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        """What a notebook asks for. That of scikit-learn 1.6 leaves `_html_repr` out."""
        from sklearn import get_config

        return {"text/plain": repr(self)} | (
            {"text/html": self._html_repr()} if get_config()["display"] == "diagram" else {}
        )

    def _html_repr(self) -> str:
        """What scikit-learn shows in a notebook."""
        if "model_" not in vars(self):
            from sklearn.utils import estimator_html_repr

            return str(estimator_html_repr(self))
        from glassnet.report.page import summary_html

        return summary_html(self._fitted(), repr(self))

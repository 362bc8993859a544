"""Any streamnb model as a scikit-learn estimator."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from scipy import sparse

try:
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.utils import check_consistent_length, column_or_1d, shuffle
    from sklearn.utils.multiclass import check_classification_targets, unique_labels
    from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data
except ImportError as error:
    raise ImportError("streamnb.sklearn needs: pip install 'streamnb[sklearn]'") from error

from ._core.arrays import Array
from ._errors import InvalidSample
from ._models.base import Model
from ._public import BernoulliNB, CalibratedNB, CategoricalNB, ComplementNB, GaussianNB, MultinomialNB

__all__ = ["Classifier"]

_PREFIX = "model__"
_COUNTING = (MultinomialNB, ComplementNB, BernoulliNB)


class Classifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """`model` gives the kind and the settings, and is itself left alone: `model_` is the copy that learns.

    X is a frame (with text and categories as they are), a list of dicts, an array or a sparse matrix.
    """

    def __init__(self, model: Model | None = None) -> None:
        self.model = model

    def _is_valid(self) -> bool:
        # To `isinstance`, a river pipeline is whatever its last step is.
        return self.model is None or issubclass(type(self.model), Model)

    def _template(self) -> Model:
        if not self._is_valid():
            raise TypeError(
                f"model must be a streamnb model, such as NaiveBayes(), not a {type(self.model).__name__}. "
                "Steps before it belong in scikit-learn's own Pipeline"
            )
        return CalibratedNB() if self.model is None else self.model

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        params: dict[str, Any] = super().get_params(deep=False)
        if deep and self._is_valid():
            params |= {_PREFIX + name: value for name, value in self._template()._get_params().items()}
        return params

    def set_params(self, **params: Any) -> Self:
        changes = {key.removeprefix(_PREFIX): params.pop(key) for key in list(params) if key.startswith(_PREFIX)}
        super().set_params(**params)
        if changes:
            template = self._template()
            present = template._get_params()
            if unknown := sorted(changes.keys() - present.keys()):
                raise ValueError(f"Invalid parameter {unknown[0]!r} for {template}. It takes {sorted(present)}")
            if any(value != present[name] for name, value in changes.items()):
                self.model = template.clone(changes)
        return self

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Unless the model forgets, the rows are shuffled: sorted by class, they would mislead learnt weights."""
        for name in ("model_", "classes_", "n_features_in_", "feature_names_in_"):
            self.__dict__.pop(name, None)
        return self._learn(
            X, y, None, sample_weight, in_order=self._template()._arguments()["half_life"] is not None
        )

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """A new class may come at any time. `classes` gives a column also to those that have not come yet."""
        return self._learn(X, y, classes, sample_weight, in_order=True)

    def _learn(self, X: Any, y: Any, classes: Any, sample_weight: Any, in_order: bool) -> Self:
        first = not self.__sklearn_is_fitted__()
        if y is None:
            raise ValueError("Classifier requires y to be passed, but the target y is None")
        table = self._table(X, reset=first)
        y = column_or_1d(y, warn=True)
        check_classification_targets(y)
        check_consistent_length(X, y)
        if not len(y):
            raise ValueError("Found 0 samples, while a minimum of 1 is required")
        if classes is not None and (strays := set(y.tolist()) - set(np.asarray(classes).tolist())):
            raise ValueError(f"y has labels that are not in classes: {sorted(strays)[:10]}")
        all_classes = unique_labels(y if classes is None else classes, *([] if first else [self.classes_]))
        weights = np.asarray(1.0 if sample_weight is None else sample_weight, float)
        weights = weights if weights.ndim else np.full(len(y), weights)
        if first and not weights.any():
            raise ValueError("Sample weights must contain at least one non-zero number")
        model = self._template().clone() if first else self.model_
        try:
            model.learn_many(*(table, y, weights) if in_order else shuffle(table, y, weights, random_state=0))
        except InvalidSample:
            if not in_order:
                model.learn_many(table, y, weights)  # fails too, and names the row as the caller numbers it
            raise
        self.model_: Model = model
        self.classes_: Array = all_classes
        return self

    def predict_proba(self, X: Any) -> Array:
        check_is_fitted(self)
        known = np.asarray(self.model_.predict_proba_many(self._table(X, reset=False)), float)
        column_of = {label: column for column, label in enumerate(self.classes_.tolist())}
        probabilities = np.zeros((len(known), len(column_of)))
        probabilities[:, [column_of[label] for label in self.model_.classes_]] = known
        return probabilities

    def predict(self, X: Any) -> Array:
        best = self.predict_proba(X).argmax(axis=1)
        labels: Array = self.classes_[best]
        return labels

    def _table(self, X: Any, reset: bool) -> Any:
        """X with its fields named as they were in `fit`. Columns with no names go by position."""
        by_position = not reset and hasattr(self, "n_features_in_") and not hasattr(self, "feature_names_in_")
        if _are_dicts(X):
            if by_position:
                raise ValueError("X is a list of dicts, but Classifier was fitted on columns with no names")
            return list(X)
        names = getattr(X, "column_names", getattr(X, "columns", ()))
        if len(names) and all(isinstance(name, str) for name in names) and not by_position:
            if reset or hasattr(self, "n_features_in_"):
                validate_data(self, X, reset=reset, skip_check_array=True)
            return X
        if not reset and not hasattr(self, "n_features_in_"):
            raise ValueError("X has no column names, but Classifier was fitted on dicts")
        if isinstance(X, list | tuple) and np.asarray(X).dtype.kind == "U":
            X = np.array(X, object)  # else one text would turn all the numbers into text
        takes = self.__sklearn_tags__().input_tags
        dtype = None if takes.string else "numeric"
        X = validate_data(self, X, reset=reset, accept_sparse="csr", dtype=dtype, ensure_all_finite=False)
        if takes.positive_only:
            check_non_negative(X, "Classifier")
        if hasattr(self, "feature_names_in_"):
            rows = (X.toarray() if sparse.issparse(X) else X).tolist()
            return [dict(zip(self.feature_names_in_, row, strict=True)) for row in rows]
        return X

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        inputs = tags.input_tags
        inputs.sparse = inputs.allow_nan = True
        inputs.string = inputs.categorical = inputs.dict = not isinstance(self.model, (GaussianNB, *_COUNTING))
        inputs.positive_only = isinstance(self.model, MultinomialNB | ComplementNB)
        tags.classifier_tags.poor_score = isinstance(self.model, (CategoricalNB, *_COUNTING))
        return tags


def _are_dicts(X: Any) -> bool:
    is_sequence = isinstance(X, list | tuple) or (len(getattr(X, "shape", ())) == 1 and not sparse.issparse(X))
    return is_sequence and len(X) > 0 and all(isinstance(row, Mapping) for row in X)

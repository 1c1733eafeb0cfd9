"""What holds for every call that fits, whatever the estimator."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from lineate.errors import InputError
from lineate.estimators.frames import refuse_missing_cells
from lineate.runtime.threads import single_threaded_blas

Method = TypeVar("Method", bound=Callable[..., Any])


def fitting(method: Method) -> Method:
    """Keep BLAS to one thread, and put the previous fit back if this one fails."""

    @wraps(method)
    def fit(self: Any, X: Any, *arguments: Any, **keywords: Any) -> Any:
        before = vars(self).copy()
        try:
            with single_threaded_blas:
                return method(self, X, *arguments, **keywords)
        except BaseException as error:
            self.__dict__ = before
            if isinstance(error, InputError):
                refuse_missing_cells(X)
            raise

    return cast(Method, fit)

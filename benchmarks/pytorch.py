"""Contests with PyTorch: an epoch of mini-batches on the CPU, and whole fits on a GPU."""

from dataclasses import replace
from functools import partial

from benchmarks import fits
from benchmarks.contest import Entrant, Fit


def _tensors(data, device):
    import torch

    return torch.as_tensor(data.X, device=device), torch.as_tensor(data.y, device=device)


def _new_layer(X, y):
    import torch

    classes = int(y.max()) + 1
    layer = torch.nn.Linear(X.shape[1], 1 if classes == 2 else classes).to(X)
    for parameter in layer.parameters():
        torch.nn.init.zeros_(parameter)
    return layer


def _mean_loss(scores, y):
    from torch.nn import functional

    if scores.shape[1] > 1:
        return functional.cross_entropy(scores, y)
    return functional.binary_cross_entropy_with_logits(scores[:, 0], y.to(scores))


def _on_host(*arrays):
    """Copying the answer back also waits for the device to finish."""
    import torch

    return Fit(*(torch.as_tensor(array).detach().cpu().numpy() for array in arrays))


def _prepare_epoch(data):
    import torch

    X, y = _tensors(data, "cpu")

    def fit(_tolerance):
        layer = _new_layer(X, y)
        optimiser = torch.optim.SGD(layer.parameters(), lr=0.03)
        for rows in torch.randperm(len(y)).split(32):
            optimiser.zero_grad()
            _mean_loss(layer(X[rows]), y[rows]).backward()
            optimiser.step()
        return _on_host(layer.weight, layer.bias)

    return fit


def epoch():
    return fits.one_epoch(Entrant("PyTorch SGD", _prepare_epoch))


def _minimise(X, y, tolerance):
    import torch

    layer = _new_layer(X, y)
    optimiser = torch.optim.LBFGS(
        layer.parameters(),
        max_iter=fits.UNLIMITED,
        tolerance_grad=tolerance,
        tolerance_change=0,
        line_search_fn="strong_wolfe",
    )

    def objective():
        optimiser.zero_grad()
        value = _mean_loss(layer(X), y) + layer.weight.square().sum() / (2 * len(y))
        value.backward()
        return value

    optimiser.step(objective)
    return _on_host(layer.weight, layer.bias)


def _fit_lineate(X, y, _tolerance):
    from lineate import LogisticRegression

    model = LogisticRegression().fit(X, y)
    return _on_host(model.coef_, model.intercept_)


def on_device(device="cuda"):
    def placed(fit):
        return lambda data: partial(fit, *_tensors(data, device))

    peer = Entrant("PyTorch L-BFGS", placed(_minimise), tolerances=fits.TOLERANCES)
    own = Entrant("lineate", placed(_fit_lineate))
    return replace(fits.logistic(""), lineate=own, peers=[peer], in_process=False)

import _dynet as dy
import numpy as np
import pytest
from scipy.special import expit

from experiment_kit.engine import Engine, graphs


@pytest.mark.parametrize("batching", ["packed", "auto"])
@pytest.mark.parametrize(("size", "batch_size"), [(1, 1), (33, 1), (11, 3)])
def test_the_logistic_loss_and_its_gradient(batching, size, batch_size):
    """Long enough for vector instructions, with margins at zero and far to both sides."""
    graphs.start(engine := Engine(batching), 1)
    margins = np.resize([0, -200, 200, -0.5, 3], size * batch_size)
    collection = dy.ParameterCollection()
    parameter = graphs.add_parameter(collection, margins.astype(float))

    def build():
        batch = dy.reshape(parameter.expr(update=True), (size,), batch_size=batch_size)
        return graphs.logistic_loss(batch)

    assert graphs.backward(engine, build) == pytest.approx(np.logaddexp(0, -margins).sum())
    assert parameter.grad_as_array() == pytest.approx(-expit(-margins), abs=1e-6)

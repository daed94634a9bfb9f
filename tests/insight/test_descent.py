import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special
from sklearn.linear_model import LogisticRegression

from glassnet.insight.descent import minimise


@settings(max_examples=20, derandomize=True, deadline=None)
@given(seed=st.integers(0, 1000), inputs=st.integers(1, 30), scale=st.sampled_from([0.1, 1, 30]))
def test_it_finds_scikit_learns_logistic_regression(seed, inputs, scale):
    random = np.random.default_rng(seed)
    x = scale * random.normal(size=(200, inputs))
    y = (x[:, :1] / scale + random.logistic(size=(200, 1)) > 0).astype(float)

    def loss_and_gradient(weights):
        scores = x @ weights
        loss = np.sum(np.logaddexp(0, scores) - y * scores) + np.sum(weights**2) / 2
        return loss, x.T @ (special.expit(scores) - y) + weights

    best = LogisticRegression(fit_intercept=False, tol=1e-10, max_iter=1000).fit(x, y[:, 0]).coef_.T
    found = minimise(loss_and_gradient, np.zeros((inputs, 1)))
    assert loss_and_gradient(found)[0] < 1.0005 * loss_and_gradient(best)[0]

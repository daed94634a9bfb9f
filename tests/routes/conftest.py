import numpy as np
import pytest


@pytest.fixture
def in_onnx(tmp_path):
    """A model's outputs in ONNX Runtime, for columns of raw values."""

    onnxruntime = pytest.importorskip("onnxruntime")

    def run(model, columns):
        model.to_onnx(tmp_path / "model.onnx")
        session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
        types = {each.name: object if "string" in each.type else np.float64 for each in session.get_inputs()}
        return session.run(None, {name: np.array(columns[name], kind) for name, kind in types.items()})[-1]

    return run

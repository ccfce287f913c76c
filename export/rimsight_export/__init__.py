"""The offline side of Rimsight: training, ONNX export, evaluation and the demo."""

import os

# Read when torch loads. Its threads otherwise spin, and training takes many times longer on a busy PC.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")

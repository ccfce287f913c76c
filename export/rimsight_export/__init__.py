"""The offline side of Rimsight: training, ONNX export, evaluation and the demo."""

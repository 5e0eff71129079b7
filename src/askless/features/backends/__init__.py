"""Where pretrained networks come from, and what runs them: ONNX Runtime, or else PyTorch."""

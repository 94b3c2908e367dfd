"""Embedding models: finding their files, and running them with PyTorch or ONNX Runtime."""

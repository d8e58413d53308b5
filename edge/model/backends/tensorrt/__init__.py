"""TensorRT on a CUDA GPU."""

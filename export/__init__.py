from edge.model.backends import forbid_telemetry

forbid_telemetry()  # The libraries that read checkpoints import onnxruntime too.

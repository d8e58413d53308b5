"""Trains the track network, which edge/cab/track/network.onnx holds, on clear track with things drawn on it."""

"""Line-scan mode: a verdict for each passing wagon."""

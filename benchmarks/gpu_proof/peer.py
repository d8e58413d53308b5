"""peer.py MODEL FRAME: prints where Ultralytics ran, and its frames a second. It imports nothing of ours."""

import sys
import time

import cv2
import torch
from ultralytics import YOLO

network, frame = YOLO(sys.argv[1]), cv2.imread(sys.argv[2])
on_gpu = torch.cuda.is_available()
settings = {"device": 0, "quantize": 16} if on_gpu else {"device": "cpu"}
for count in (20, 300) if on_gpu else (1, 3):  # The first round warms up.
    started = time.perf_counter()
    for _ in range(count):
        network.predict(frame, imgsz=(384, 640), **settings)[0].boxes.cpu()
print("gpu" if on_gpu else "cpu", count / (time.perf_counter() - started))

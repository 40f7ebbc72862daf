"""Checks an ONNX file, and runs it: a request a line in, its outputs a line out."""

import json
import sys

import numpy as np
import onnx
import onnxruntime

for line in sys.stdin:
    path, inputs = json.loads(line)
    onnx.checker.check_model(path, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options)
    feed = {
        i.name: np.float32(inputs[i.name]).reshape(-1, *i.shape[1:])
        for i in session.get_inputs()
    }
    outputs = {}
    for declared, value in zip(session.get_outputs(), session.run(None, feed)):
        assert value.shape == (len(feed["rows"]), *declared.shape[1:]), declared.name
        outputs[declared.name] = [
            v if np.isfinite(v) else None for v in value.ravel().tolist()
        ]
    print(json.dumps(outputs), flush=True)

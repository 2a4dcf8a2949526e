"""verify.py FOLDER...: checks each FOLDER/model.onnx, and runs it on every test_data_set_* there.

Prints a line for each folder: its name, then "ok" and the largest error, or what is wrong.
"""

import sys
from pathlib import Path

import numpy
import onnx
import onnxruntime

TOLERANCE = 1e-4


def tensors(folder, role):
    count = len(list(folder.glob(f"{role}_*.pb")))
    files = [str(folder / f"{role}_{i}.pb") for i in range(count)]
    return [onnx.numpy_helper.to_array(onnx.load_tensor(file)) for file in files]


def verify(folder):
    path = str(folder / "model.onnx")
    onnx.checker.check_model(path, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    runtime = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    names = [port.name for port in runtime.get_inputs()]
    errors = []
    for data in sorted(folder.glob("test_data_set_*")):
        outputs = runtime.run(None, dict(zip(names, tensors(data, "input"), strict=True)))
        for actual, expected in zip(outputs, tensors(data, "output"), strict=True):
            assert actual.shape == expected.shape, f"{data.name}: {actual.shape}, {expected.shape}"
            assert actual.dtype == expected.dtype, f"{data.name}: {actual.dtype}, {expected.dtype}"
            difference = numpy.abs(actual.astype(float) - expected)
            errors.append((difference / numpy.maximum(1, numpy.abs(expected))).max())
            assert errors[-1] <= TOLERANCE, f"{data.name}: off by {errors[-1]}"
    return f"ok {max(errors):.1e}"


for name in sys.argv[1:]:
    try:
        verdict = verify(Path(name))
    except Exception as error:
        verdict = " ".join(f"{type(error).__name__}: {error}".split())
    print(name, verdict, sep="\t", flush=True)

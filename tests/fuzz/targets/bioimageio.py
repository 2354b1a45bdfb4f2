"""Seeds for bioimageio.c: descriptions in both formats, and a zipped package."""

import io
import zipfile

NEW = b"""format_version: 0.5.4
inputs:
- id: raw
  axes: &axes
  - type: batch
  - {type: channel}
  - {type: space, id: y, size: {min: 4, step: 2}}
  - {type: space, id: x, size: 2}
  pad: {mode: constant, value: 1}
  preprocessing:
  - {id: scale_range, kwargs: &both {axes: [y, x], min_percentile: 2}}
  - {id: clip, kwargs: {<<: *both, max: .inf}}
  - {id: fixed_zero_mean_unit_variance, kwargs: {mean: [1, 2, 3], std: 2, axis: channel}}
outputs:
- axes: *axes
  data: [{type: uint8}]
  postprocessing:
  - {id: scale_mean_variance, kwargs: {reference_tensor: raw}}
  - {id: softmax}
weights: {onnx: {source: "https://example.invalid/m.onnx/content"}}
"""
OLD = b"""format_version: 0.4.10
inputs:
- name: raw
  axes: bczyx
  shape: {min: [1, 1, 2, 4, 4], step: [0, 0, 2, 4, 4]}
  preprocessing:
  - {name: zero_mean_unit_variance, kwargs: {mode: per_sample, axes: xyz}}
  - {name: scale_linear, kwargs: {gain: 2, offset: -1}}
outputs:
- name: out
  axes: bczyx
  postprocessing: [{name: sigmoid}, {name: binarize, kwargs: {threshold: 0.5}}]
weights: {onnx: {source: ./m.onnx}}
"""
MODEL = b"\x3a\x18\x0a\x0c\x0a\x01x\x12\x01y\x22\x04Relu"
MODEL += b"\x5a\x03\x0a\x01x\x62\x03\x0a\x01y\x42\x02\x10\x11"


def zipped(method):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in {"top/rdf.yaml": NEW, "top/m.onnx": MODEL}.items():
            archive.writestr(zipfile.ZipInfo(name), content, method)
    return buffer.getvalue()


SEEDS = [NEW, OLD, zipped(zipfile.ZIP_STORED), zipped(zipfile.ZIP_DEFLATED)]
WORDS = "time index ensure_dtype dtype: bool eps: fixed per_dataset run_mode: max_percentile: null"

#!/usr/bin/env python3
"""Encodes example.txt, and writes its bytes as a C array.

Usage: embed_example.py PROTOC OUTPUT.c
"""

import subprocess
import sys
from pathlib import Path

protoc, output = sys.argv[1:]
folder = Path(__file__).parent
words = [protoc, "--encode=onnx.Model", f"--proto_path={folder}", "onnx.proto"]
encoded = subprocess.check_output(words, input=(folder / "example.txt").read_bytes())
Path(output).write_text(
    f"const unsigned char example_model[] = {{{', '.join(map(str, encoded))}}};\n"
    f"const unsigned example_model_bytes = {len(encoded)};\n"
)

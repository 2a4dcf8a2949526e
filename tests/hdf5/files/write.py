"""Writes old.h5, new.h5 and matlab.mat with h5py, for reading_test.lua. Run it in this folder."""

import h5py
import numpy as np

CUBE = np.arange(60).reshape(3, 4, 5)


def fill(file):
    for code in "u1 i1 u2 i2 u4 i4 u8 i8 f2 f4 f8".split():
        file[f"big_endian/{code}"] = np.array([1, 100], ">" + code)
    for code, value in {"i1": -128, "u2": 2**16 - 1, "u4": 2**32 - 1}.items():
        file[f"wide/{code}"] = np.array([1, value], code)

    layouts = file.create_group("layouts")
    layouts["contiguous"] = CUBE.astype("f4")
    for name, options in {
        "chunked": {},
        "gzip": dict(compression="gzip", shuffle=True, fletcher32=True),
        "lzf": dict(compression="lzf"),
        "growing": dict(maxshape=(None, 4, 5)),
        "unlimited": dict(maxshape=(None, None, None), compression="gzip"),
    }.items():
        layouts.create_dataset(name, data=CUBE.astype(">f4"), chunks=(2, 3, 4), **options)

    text = file.create_group("text")
    text["one"] = "caf\u00e9"
    text["fixed"] = np.array([b"caf\xe9", b"", b"x"])
    text["grid"] = np.array([["a", "bc"], ["", "d"]], h5py.string_dtype())

    odd = file.create_group("odd")
    odd["scalar"] = 2.5
    odd["empty"] = np.zeros((0, 3), "f4")
    odd["null"] = h5py.Empty("f4")
    odd["flags"] = np.array([True, False])
    odd["link"] = h5py.SoftLink("/odd/scalar")
    odd["dangling"] = h5py.SoftLink("/nowhere")
    odd["type"] = np.dtype("f4")

    refused = file.create_group("refused")
    refused["u8"] = np.array([2**63], "u8")
    refused["complex"] = np.array([1j])
    refused["cycle/self"] = refused.create_group("cycle")
    vast = file.create_dataset("vast", (2**20, 2**20), "i4", chunks=(4, 4), fillvalue=7,
                               compression="gzip", maxshape=(None, None))
    vast[-1, -1] = 9


for name, version in {"old.h5": "earliest", "new.h5": "latest"}.items():
    with h5py.File(name, "w", libver=version) as file:
        fill(file)

# MATLAB puts a header first, and keeps the members of a cell array in a group of their own.
with h5py.File("matlab.mat", "w", userblock_size=512) as file:
    file["#refs#/a"], file["#refs#/b"] = [[1.0, 2.0]], [[3.0]]
    cells = [[file["#refs#/a"].ref], [file["#refs#/b"].ref]]
    file.create_dataset("cell", data=cells, dtype=h5py.ref_dtype)
with open("matlab.mat", "r+b") as file:
    file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")

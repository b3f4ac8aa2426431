"""Every storage form gives the clean file's volumes, and every broken file is named."""

import gzip
import tracemalloc

import nibabel as nib
import numpy as np
import pytest

from graysift.imaging.checks import review_scans
from graysift.imaging.reading import ImageError, read_image
from tests.imaging.oracle import FSL_AFFINE, measure, save


def nifti(gm, sform=FSL_AFFINE, qform=FSL_AFFINE):
    image = nib.Nifti1Image(gm, None)
    image.set_qform(qform, code=int(qform is not None))
    image.set_sform(sform, code=int(sform is not None))
    return image


def big_endian(gm, kind=nib.Nifti1Image, dtype=np.float32):
    return kind(gm, FSL_AFFINE, kind.header_class(endianness=">"), dtype=dtype)


def in_metres(gm):
    image = nib.Nifti1Image(gm, np.diag([1e-3, 1e-3, 1e-3, 1]) @ FSL_AFFINE)
    image.header.set_xyzt_units("meter")
    return image


def with_extension(gm):
    image = nifti(gm)
    image.header.extensions.append(nib.nifti1.Nifti1Extension("comment", b"note " * 999))
    return image


def in_members(gm, *cuts):
    whole = nifti(gm).to_bytes()
    return b"".join(
        gzip.compress(whole[a:b], 1) for a, b in zip((0, *cuts), (*cuts, None), strict=True)
    )


def edited(gm, **fields):
    whole = nifti(gm).to_bytes()
    header = nib.Nifti1Header(whole[:348])
    for name, value in fields.items():
        header[name] = value
    return header.binaryblock + whole[348:]


def with_intent(gm):
    return gzip.compress((257).to_bytes(4, "big") + nib.MGHImage(gm, FSL_AFFINE).to_bytes()[4:], 1)


def damaged(gm):
    packed = bytearray(in_members(gm))
    packed[len(packed) // 2] ^= 0xFF
    return packed


FORMS = {
    "clean.nii": nifti,
    "gzip.nii.gz": nifti,
    "members.nii.gz": lambda gm: in_members(gm, 100, 352, 1_000_000),
    "padded.nii.gz": lambda gm: in_members(gm) + bytes(64),
    "nifti2.nii": lambda gm: nib.Nifti2Image(gm, FSL_AFFINE),
    "pair.hdr": lambda gm: nib.Nifti1Pair(gm, FSL_AFFINE),
    "zipped_pair.img.gz": lambda gm: nib.Nifti1Pair(gm, FSL_AFFINE),
    "freesurfer.mgz": lambda gm: nib.MGHImage(gm, FSL_AFFINE),
    "intent.mgz": with_intent,
    "no_intercept.nii": lambda gm: edited(gm / 2, scl_slope=2, scl_inter=np.nan),
    "float64.nii": lambda gm: nifti(gm.astype(float)),
    "big_endian.nii": big_endian,
    "flipped.nii": lambda gm: nifti(gm).as_reoriented([[0, -1], [1, -1], [2, 1]]),
    "permuted.nii": lambda gm: nifti(gm).as_reoriented([[2, 1], [0, -1], [1, 1]]),
    "sform.nii": lambda gm: nifti(gm, qform=None),
    "qform.nii": lambda gm: nifti(gm, sform=None),
    "trailing.nii": lambda gm: nifti(gm[..., None]),
    "nan.nii.gz": lambda gm: nifti(np.where(gm == 0, np.nan, gm)),
    "metres.nii": in_metres,
    "extension.nii.gz": with_extension,
    "int16.nii": lambda gm: nib.Nifti1Image(gm, FSL_AFFINE, dtype=np.int16),
    "big_int16.nii": lambda gm: big_endian(gm, dtype=np.int16),
    "nifti2_int16.nii": lambda gm: nib.Nifti2Image(gm, FSL_AFFINE, dtype=np.int16),
    "big_nifti2_int16.nii": lambda gm: big_endian(gm, nib.Nifti2Image, np.int16),
    "uint8.nii": lambda gm: nib.Nifti1Image(gm, FSL_AFFINE, dtype=np.uint8),
}
FAULTS = {
    "missing.nii": (None, "is missing"),
    "empty.nii": (lambda gm: b"", "empty"),
    "text.nii": (lambda gm: b"version https://git-lfs" * 40, "not a NIfTI"),
    "short.nii": (lambda gm: nifti(gm).to_bytes()[:-1], "truncated"),
    "short_gzip.nii.gz": (lambda gm: in_members(gm)[:-999], "truncated"),
    "damaged.nii.gz": (damaged, "corrupt"),
    "too_long.nii.gz": (lambda gm: in_members(gm) + gzip.compress(bytes(9999)), "more data"),
    "bad_type.nii": (lambda gm: edited(gm, datatype=77), "header is corrupt"),
    "two_orders.nii": (lambda gm: edited(gm, sizeof_hdr=0x5C010000), "header is corrupt"),
    "bad_shape.nii": (lambda gm: edited(gm, dim=[3, -91, 9, 9, 1, 1, 1, 1]), "header is corrupt"),
    "unoriented.nii": (lambda gm: nifti(gm, None, None), "no orientation"),
    "analyze.hdr": (lambda gm: nib.AnalyzeImage(gm, FSL_AFFINE), "no orientation"),
    "mirrored.nii": (lambda gm: nifti(gm, qform=np.diag([2, 2, 2, 1])), "opposite handedness"),
    "series.nii": (lambda gm: nifti(np.stack([gm, gm], -1)), "4D"),
    "infinite.nii": (lambda gm: nifti(np.where(gm == gm.max(), np.inf, gm)), "infinite"),
}


def write(path, content):
    if isinstance(content, bytes | bytearray):
        path.write_bytes(content)
    else:
        nib.save(content, path)
    return path


def test_every_form_gives_the_same_volumes_and_is_known_for_a_copy(gm, tmp_path):
    measured = measure([write(tmp_path / name, form(gm)) for name, form in FORMS.items()])
    assert measured.problems == measured.flags == [""] * len(FORMS)
    sizes_ml = np.array([region.size_ml for region in measured.region_details])
    for name, volumes in zip(measured.ids, measured.volumes_ml, strict=True):
        half_step = gm.max() / {"int16": 2**16, "uint8": 2**9}.get(name.split("_")[-1], np.inf)
        allowed = 1e-5 * measured.volumes_ml[0] + half_step * sizes_ml
        assert (np.abs(volumes - measured.volumes_ml[0]) <= allowed).all(), name
    assert measured.scans["gm_ml"][:-5] == pytest.approx(gm.sum(dtype=float) * 0.008, rel=1e-5)
    assert review_scans(measured, None)["problems"].str.contains("the same data as").all()


def test_every_broken_file_is_named_without_its_path(gm, tmp_path):
    for name, (fault, _) in FAULTS.items():
        if fault:
            write(tmp_path / name, fault(gm))
    measured = measure([tmp_path / name for name in FAULTS])
    for (name, (_, cause)), problem in zip(FAULTS.items(), measured.problems, strict=True):
        assert cause in problem, name
        assert name not in problem
    assert np.isnan(measured.volumes_ml).all()


@pytest.mark.parametrize(
    ("dim", "padding", "cause"),
    [
        ([3, 30000, 30000, 30000, 1, 1, 1, 1], 0, "past the limit"),
        ([3, 500, 500, 500, 1, 1, 1, 1], 0, "truncated"),
        ([3, 4, 4, 4, 1, 1, 1, 1], 200, "more data"),
    ],
)
def test_oversized_files_are_refused_without_allocating(tmp_path, dim, padding, cause):
    start = gzip.compress(edited(np.ones((4, 4, 4), np.float32), dim=dim))
    path = write(tmp_path / "big.nii.gz", start + gzip.compress(bytes(2**20)) * padding)
    tracemalloc.start()
    with pytest.raises(ImageError, match=cause):
        read_image(path)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 2**23


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["map.nii", "map.mgh"])
def test_a_damaged_header_never_gives_a_traceback(tmp_path, name):
    rng = np.random.default_rng(0)
    kind = nib.Nifti1Image if name == "map.nii" else nib.MGHImage
    whole = kind(np.ones((4, 5, 6), np.float32), FSL_AFFINE).to_bytes()
    refused = 0
    for _ in range(400):
        content = np.frombuffer(whole, np.uint8).copy()
        content[rng.integers(0, 348, 6)] = rng.choice([0, 1, 127, 128, 255], 6)
        try:
            read_image(write(tmp_path / name, content.tobytes())).values()
        except ImageError:
            refused += 1
    assert refused > 20


@pytest.mark.parametrize(
    ("shift", "codes", "said"),
    [(12, (4, 4), True), (12, (1, 2), True), (0.2, (4, 4), False), (12, (1, 4), False)],
)
def test_a_qform_that_lies_elsewhere_is_flagged_and_the_sform_used(tmp_path, shift, codes, said):
    image = nib.Nifti1Image(np.ones((4, 4, 4), np.float32), None)
    image.set_qform(nib.affines.from_matvec(np.eye(3), [0, shift, 0]) @ FSL_AFFINE, codes[0])
    image.set_sform(FSL_AFFINE, codes[1])
    header = read_image(write(tmp_path / "map.nii", image)).header
    assert (header.grid.affine == FSL_AFFINE).all()
    assert ["12 mm apart" in flag.text for flag in header.flags] == [True] * said


def test_half_a_pair_is_named(tmp_path):
    save(tmp_path / "map.img", np.ones((3, 3, 3)))
    (tmp_path / "map.img").unlink()
    with pytest.raises(ImageError, match=r"a file of the \.hdr/\.img pair is missing"):
        read_image(tmp_path / "map.hdr")

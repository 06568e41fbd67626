import numpy as np
import pytest
from PIL import Image
from program import QUICK, info, phantom, refuse, run, saved

FIXED = ["--policy", "equispaced", "--budget", 12, "--samples", 1, "--steps", 2]


def write_cfl(stem, kspace, header="# Dimensions\n{} {} 1 {}\n"):
    coils, height, width = kspace.shape
    stem.with_suffix(".hdr").write_bytes(header.format(height, width, coils).encode())
    stem.with_suffix(".cfl").write_bytes(kspace.transpose(1, 2, 0).tobytes("F"))
    return stem


def assert_same(result, baseline):
    assert result["lines"] == baseline["lines"] and (result["recon"] == baseline["recon"]).all()


@pytest.mark.parametrize(
    ("change", "options"),
    [
        (lambda k: k.astype(np.complex128), []),
        (lambda k: k.astype(">c8"), []),
        (np.asfortranarray, []),
        (lambda k: k[None, :, None], []),
        (lambda k: np.stack([0 * k, k, 0 * k]), []),
        (lambda k: np.stack([k, 0 * k]), ["--slice", 0]),
        (lambda k: k.transpose(1, 2, 0), ["--axes", "rpc"]),
    ],
)
def test_any_npy_of_the_same_k_space_gives_the_same_result(
    tmp_path, baseline, kspace, change, options
):
    scan = saved(tmp_path / "my scan (1).npy", change(kspace))
    assert_same(run(scan, tmp_path / "out", *QUICK, *options), baseline)


@pytest.mark.parametrize(
    ("suffix", "header"),
    [
        ("", "# Dimensions\n{} {} 1 {} 1 1 1 1 1 1 1 1 1 1 1 1 \n# Command\nfft 3 a b\n"),
        (".hdr", "# Dimensions\r\n{} {} 1 {}\r\n"),
        (".cfl", "\ufeff# Dimensions\n1 {} {} {}"),
    ],
)
def test_a_bart_pair_gives_the_same_result(tmp_path, baseline, kspace, suffix, header):
    stem = write_cfl(tmp_path / "scan", kspace, header)
    assert_same(run(stem.with_suffix(suffix), tmp_path / "out", *QUICK), baseline)


@pytest.mark.parametrize("mode", ["L", "LA", "RGB", "RGBA", "P", "I;16"])
def test_a_png_is_read_with_white_as_1(tmp_path, mode):
    levels = (phantom() * (40000 if mode == "I;16" else 200)).astype(
        "u2" if mode == "I;16" else "u1"
    )
    Image.fromarray(levels).convert(mode).save(tmp_path / "image.png")
    found = run(tmp_path / "image.png", tmp_path / "out", *FIXED)["reference"]
    assert abs(found - levels / np.iinfo(levels.dtype).max).max() < 1e-6


@pytest.mark.parametrize("dtype", ["u1", ">i2", "f2", "f8", "i8"])
def test_an_image_may_have_any_real_type(tmp_path, dtype):
    image = saved(tmp_path / "image.npy", (100 * phantom()).astype(dtype))
    assert (run(image, tmp_path / "out", *FIXED)["reference"] == 100 * phantom()).all()


def test_info_says_what_was_understood(scan):
    expected = {"kind": "kspace", "coils": 4, "height": 37, "width": 34, "missing_lines": 0}
    assert expected.items() <= info(scan)["input"].items()
    assert info()["devices"][0]["device"] == "cpu"


@pytest.mark.parametrize(
    ("cause", "change"),
    [
        (
            "coil 2, row 3, column 4",
            lambda k: np.where(
                np.arange(k.size).reshape(k.shape) == (2 * 37 + 3) * 34 + 4, np.nan, k
            ),
        ),
        ("all zeros", lambda k: 0 * k),
        ("undersampled", lambda k: k * (np.arange(34) % 3 != 1)),
        ("--axes rpc", lambda k: k.transpose(1, 2, 0)),
        ("real and imaginary", lambda k: k[0, ..., None].view("f4")),
        ("[34]", lambda k: k[0, 0]),
        ("2048", lambda k: np.ones((8, 3000), "c8")),
        ("type", lambda k: np.array([["a", "b"], ["c", "d"]])),
        ("type", lambda k: np.array({"kspace": k})),
    ],
)
def test_a_bad_array_is_refused(tmp_path, kspace, cause, change):
    refuse(1, cause, "run", saved(tmp_path / "bad.npy", change(kspace)), "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("name", ["scan.npy", "scan.cfl", "scan.hdr", "scan.png"])
@pytest.mark.parametrize("share", [0, 0.02, 0.6])
def test_a_cut_file_is_refused(tmp_path, kspace, name, share):
    saved(tmp_path / "scan.npy", kspace)
    write_cfl(tmp_path / "scan", kspace)
    Image.fromarray((200 * phantom()).astype("u1")).save(tmp_path / "scan.png")
    whole = (tmp_path / name).read_bytes()
    (tmp_path / name).write_bytes(whole[: int(share * len(whole))])
    refuse(1, "scan.", "info", tmp_path / name)


def test_a_missing_or_foreign_file_is_named(tmp_path):
    refuse(1, "absent.npy", "info", tmp_path / "absent.npy")
    (tmp_path / "notes.txt").write_text("hello")
    refuse(1, "notes.txt is not a", "info", tmp_path / "notes.txt")

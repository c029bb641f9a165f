"""How inputs are spelled, found and matched to what a model wants."""

import ml_dtypes
import numpy as np
import pytest
import safetensors.numpy

from trimtab.base.errors import InputError
from trimtab.rank.arrays.inputs import find_inputs
from trimtab.rank.arrays.signature import Argument, Signature
from trimtab.rank.arrays.spelling import parse_arguments
from trimtab.rank.arrays.tokens import odd_masks, trivial_tokens

PAIR = Signature([Argument("ids", "i64", (1, None)), Argument("attention_mask", "i64", (1, None))])


@pytest.mark.parametrize(
    ("spelling", "expected"),
    [
        ("2x2xf32=1,2,3,4", np.float32([[1, 2], [3, 4]])),
        ("2x2xf32=[1 2][3 -4e-1]", np.float32([[1, 2], [3, -0.4]])),
        ("1x3xi64=[[1 2 3]]", np.int64([[1, 2, 3]])),
        ("2xf16=0.5", np.float16([0.5, 0.5])),
        ("2xui8", np.uint8([0, 0])),
        ("2xsi8=-1 1", np.int8([-1, 1])),
        ("2xi1=1 0", np.array([True, False])),
        ("f64=2", np.array(2.0)),
        ("2xf32=nan -inf", np.float32([np.nan, -np.inf])),
        ("1xbf16=3", np.array([3], ml_dtypes.bfloat16)),
        ("0x2xf32=", np.zeros((0, 2), np.float32)),
    ],
)
def test_spellings(tmp_path, spelling, expected):
    [found] = parse_arguments([spelling], tmp_path)
    np.testing.assert_array_equal(found, expected, strict=True)


@pytest.mark.parametrize(
    ("spelling", "message"),
    [
        ("2x2xf32=1,2,3", "holds 4 values, and it lists 3"),
        ("2xi8=1 999", "out of bounds"),
        ("2xi32=1.5", "can't be read"),
        ("2x2=1", "element type"),
        ("x.npy", "@file.npy"),
        ("@absent.npy", "does not exist"),
        ("@all.npz", "--inputs"),
        ("999999x999999x999999xf32=1", "can't be read"),
    ],
)
def test_wrong_spellings(tmp_path, spelling, message):
    with pytest.raises(InputError, match=message):
        parse_arguments([spelling], tmp_path)


def test_several_arrays_in_one_npy_file(tmp_path):
    with (tmp_path / "a.npy").open("wb") as file:
        for number in range(3):
            np.save(file, number)
    assert parse_arguments(["@a.npy", "@a.npy", "+a.npy", "*a.npy", "+7"], tmp_path) == [0, 0, 1, 2, 7]


def test_calls_come_from_files_folders_and_lists_in_order(tmp_path):
    def pair(number):
        return np.array([[number]]), np.array([[1]])

    folder = tmp_path / "calls"
    folder.mkdir()
    np.savez(folder / "2.npz", *pair(2))
    np.savez(folder / "3.npz", attention_mask=pair(3)[1], ids=pair(3)[0].astype(">i8"), label=0)
    safetensors.numpy.save_file(
        dict(zip(["ids", "attention_mask"], pair(10), strict=True)), folder / "10.safetensors"
    )
    (folder / "README").write_text("Not an input.")
    (tmp_path / "list.txt").write_bytes('\ufeff--input="1x1xi64=[[ 11 ]]" 1x1xi64=1\r\n# 12\r\n'.encode())
    found = find_inputs(["1x1xi64=1", "1x1xi64=1"], [folder, tmp_path / "list.txt"])
    assert [each.values(PAIR)[0].item() for each in found] == [1, 2, 3, 10, 11]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ([np.ones((1, 2), np.int32)] * 2, "gives 1x2xi32 for ids, which must be 1x.xi64"),
        ([np.ones((2, 2), np.int64)] * 2, "gives 2x2xi64 for ids"),
        ([np.ones((1, 2), np.int64)] * 4, "gives 4 arguments, and the model takes 2.*--inputs"),
        ({"tokens": np.ones(2), "mask": np.ones(2)}, "has arrays named tokens, mask"),
    ],
)
def test_a_wrong_call_is_told_what_the_model_wants(given, message):
    with pytest.raises(InputError, match=message) as caught:
        PAIR.bind("x", given)
    assert "The model wants (ids: 1x?xi64, attention_mask: 1x?xi64)." in str(caught.value)


def test_padding_repeated_tokens_and_a_mask_that_is_none():
    prose, ones = np.arange(100, 132)[None], np.ones((1, 32), np.int64)
    kept = np.arange(32)[None] < 8

    def causes(*values):
        return {each.cause for each in trivial_tokens(PAIR, values)}

    assert causes(prose, ones) == set()
    assert causes(prose * kept, ones) == causes(prose, ones * kept) == {"padding"}
    assert causes(ones * 7, ones) == {"repeats"}
    assert not odd_masks(PAIR, [prose, ones * kept])
    assert "from 100 to 131" in odd_masks(PAIR, [prose, prose])["attention_mask"]

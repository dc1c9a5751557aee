"""gpuferry capture --png, on recordings whose colours are known."""

import struct
import sys
import tempfile
import unittest
import zlib
from pathlib import Path

from program import run

RED, BLUE = (255, 0, 0), (0, 0, 255)
RED_YUV, BLUE_YUV = (81, 90, 240), (41, 240, 110)
COLUMNS = "sequence,offset,bytes,status,format,width,height"


def predict(kind, left, up, corner):
    nearest = min((left, up, corner), key=lambda value: abs(left + up - corner - value))
    return (0, left, up, (left + up) // 2, nearest)[kind]


def read_png(path):
    """Returns rows of pixels, each a tuple of samples."""
    contents, place, packed = path.read_bytes(), 8, b""
    width, height, depth, colour = struct.unpack(">IIBB", contents[16:26])
    while place < len(contents):
        length, kind = struct.unpack_from(">I4s", contents, place)
        packed += contents[place + 8 : place + 8 + length] if kind == b"IDAT" else b""
        place += length + 12
    pixel = struct.Struct(">" + {8: "B", 16: "H"}[depth] * {0: 1, 2: 3}[colour])
    step, stream = pixel.size, iter(zlib.decompress(packed))
    rows, above = [], bytes((width + 1) * step)
    for _ in range(height):
        kind, row = next(stream), bytearray(step)
        for i in range(width * step):
            row.append((next(stream) + predict(kind, row[i], above[i + step], above[i])) % 256)
        rows.append(list(pixel.iter_unpack(row[step:])))
        above = row
    return rows


class Png(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.png = self.folder / "frame.png"

    def replay(self, data, *rows, columns=COLUMNS, options=("--force", "--host")):
        (self.folder / "in.raw").write_bytes(bytes(data))
        (self.folder / "in.csv").write_text("\n".join([columns, *rows]))
        return run("capture", f"replay:{self.folder}/in", "--png", str(self.png), *options)

    def picture(self, name, width, height, data):
        result = self.replay(data, f"0,0,{len(data)},good,{name},{width},{height}")
        self.assertEqual(result.returncode, 0, result.stderr)
        return read_png(self.png)

    def test_grey_keeps_its_depth(self):
        self.assertEqual(self.picture("GREY", 1, 3, [0, 7, 255]), [[(0,)], [(7,)], [(255,)]])
        self.assertEqual(self.picture("Y16", 2, 1, [1, 2, 3, 4]), [[(0x201,), (0x403,)]])
        self.assertEqual(self.picture("Y10", 2, 1, [0, 0, 255, 3]), [[(0,), (65535,)]])

    def test_packed_grey_is_unpacked_and_stretched(self):
        self.assertEqual(self.picture("Mono12p", 2, 1, [0, 0xF0, 0xFF]), [[(0,), (65535,)]])

    def test_a_converted_frame_is_shown_unless_it_is_of_floats(self):
        for to, pixel in (("gray8", (76,)), ("bgr8", RED), ("grayf16", RED)):
            self.replay(RED, "0,0,3,good,RGB3,1,1", options=("--force", "--convert", to))
            self.assertEqual(read_png(self.png), [[pixel]])

    def test_the_last_pixel_of_an_odd_width_takes_its_neighbours_chroma(self):
        y, u, v = RED_YUV
        pair = self.picture("YUYV", 2, 1, [y, u, 200, v])[0]
        expected = [[pair[0], pair[0], pair[1]]] * 2
        self.assertEqual(self.picture("YUYV", 3, 2, [y, u, y, v, 200, 0] * 2), expected)
        self.assertEqual(self.picture("UYVY", 3, 2, [u, y, v, y, 0, 200] * 2), expected)
        self.assertEqual(self.picture("YUYV", 1, 1, [235, 0]), [[(255, 255, 255)]])
        odd = ("capture", "pattern,width=3,format=YUYV,frames=1", "--host")
        self.assertEqual(run(*odd).returncode, 0)
        self.assertIn("cannot be 3", run(*odd, "--convert=rgb8").stderr)

    def test_the_file_that_the_frames_come_from_is_kept(self):
        self.png.write_text("precious")
        result = run(
            "capture", f"raw:{self.png},2x2,gray", "--host", "--force", f"--png={self.png}"
        )
        self.assertEqual((result.returncode, self.png.read_bytes()), (1, b"precious"))

    def test_a_red_half_and_a_blue_half_stay_so(self):
        (ry, ru, rv), (by, bu, bv) = RED_YUV, BLUE_YUV
        luma = [ry, ry, by, by] * 2
        for name, data in {
            "RGB3": [*RED * 2, *BLUE * 2] * 2,
            "AR24": [*(*BLUE, 9) * 2, *(*RED, 9) * 2] * 2,
            "YUYV": [ry, ru, ry, rv, by, bu, by, bv] * 2,
            "UYVY": [ru, ry, rv, ry, bu, by, bv, by] * 2,
            "NV12": [*luma, ru, rv, bu, bv],
            "NV61": [*luma, *[rv, ru, bv, bu] * 2],
            "YV12": [*luma, rv, bv, ru, bu],
        }.items():
            with self.subTest(name):
                found = [s for row in self.picture(name, 4, 2, data) for p in row for s in p]
                for sample, expected in zip(found, [*RED * 2, *BLUE * 2] * 2, strict=True):
                    self.assertAlmostEqual(sample, expected, delta=2)

    def test_each_bayer_order_gives_the_same_colour(self):
        levels = {"R": 200, "G": 100, "B": 50}
        for name in ("RGGB", "GRBG", "GBRG", "BGGR"):
            data = [levels[name[y % 2 * 2 + x % 2]] for y in range(3) for x in range(5)]
            self.assertEqual(self.picture(name, 5, 3, data), [[(200, 100, 50)] * 5] * 3)

    def test_padding_is_left_out_and_a_damaged_frame_is_passed_over(self):
        columns = COLUMNS + ",planes,plane0_offset,plane0_pitch,plane0_bytes"
        rows = ("0,0,6,good,GREY,2,2,1,1,3,5", "1,1,5,damaged,GREY,2,2,1,0,3,5")
        from_gpu = self.replay(range(6), *rows, columns=columns, options=())
        self.assertEqual(from_gpu.returncode, 0, from_gpu.stderr)
        self.assertEqual(read_png(self.png), [[(1,), (2,)], [(4,), (5,)]])
        result = self.replay(range(6), "0,0,6,good,GREY,2,9999,1,1,3,5", columns=columns)
        self.assertIn("do not hold an image", result.stderr)

    def test_a_refusal_leaves_the_old_file(self):
        self.png.write_text("precious")
        for row, options, words in [
            ("0,0,1,good,GREY,1,1", (), "--force"),
            ("0,0,1,good,MJPG,1,1", ("--force",), "cannot show the format MJPG"),
            ("0,0,1,damaged,GREY,1,1", ("--force",), "no good frame"),
        ]:
            result = self.replay([0], row, options=("--host", *options))
            self.assertEqual((result.returncode, self.png.read_text()), (1, "precious"))
            self.assertIn(words, result.stderr)

    def test_only_a_picture_needs_libpng(self):
        (self.folder / "libpng16.so.16").write_text("not a library")
        broken = {"LD_LIBRARY_PATH": str(self.folder)}
        capture = ("capture", "pattern,frames=1", "--host")
        for arguments in (("run", "--", "true"), ("doctor", "--help"), capture):
            result = run(*arguments, **broken)
            self.assertEqual(result.returncode, 0, result.stderr)
        result = run(*capture, "--png", str(self.png), **broken)
        self.assertEqual((result.returncode, self.png.exists()), (1, False))
        self.assertRegex(result.stderr, r"(?s)libpng16\.so\.16.*apt\s+install\s+libpng16-16")


if __name__ == "__main__":
    if "needs libpng" in run("capture", "pattern,frames=1", "--host", "--png", "/").stderr:
        sys.exit(77)
    unittest.main()

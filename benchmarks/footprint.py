"""Flash and RAM of exported models on an 8-bit AVR, built with Debian's gcc-avr at -Os.

    python benchmarks/footprint.py FOLDER [NAME ...] [--stream]

Each file is a table of numbers whose labels are in a column named `label`. Flash includes the
library routines that the code needs, less what an empty program takes. RAM is static data plus
the sum of all the stack frames, which bounds the deepest call outside those routines.
With --stream the rows are a log in time order, and the state comes on top of that RAM.
"""

import argparse
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from fewbits import JointClassifier, StreamClassifier
from fewbits.export import c_header, c_text
from fewbits.files import Roles, read_training

CHIP = "atmega1284p"
MODELS = [(4, "table"), (8, "table"), (12, "table"), (24, "additive"), (24, "tables")]
ROW_TITLES = ["bits", "fusion", "export", "tables", "flash", "RAM", "flash of one sensor"]
STREAM_TITLES = ["messages", "export", "sensors", "flash", "RAM", "state"]
STREAM_TITLES += ["flash of one node", "its state", "flash of the centre", "its state"]

# The readings come from an address, and the result goes to a port, so nothing is optimised away.
PROGRAM = """
#include <avr/io.h>
#include "det.h"
int main(void) {
    const det_reading *row = (const det_reading *)ADC;
    (void)row;
    PORTB = (uint8_t)(%s);
    return 0;
}
"""


def measure(header: str, call: str) -> tuple[int, int]:
    """The bytes of flash and of RAM in a program that makes this call."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "det.h").write_text(header)
        (folder / "main.c").write_text(PROGRAM % call)
        gcc = ["avr-gcc", f"-mmcu={CHIP}"]
        build = [*gcc, "-std=c99", "-Os", "-fstack-usage", "-c", "main.c"]
        subprocess.run(build, cwd=folder, check=True)
        subprocess.run([*gcc, "main.o"], cwd=folder, check=True)
        sizes = subprocess.check_output(["avr-size", "a.out"], cwd=folder, text=True)
        frames = (folder / "main.su").read_text().splitlines()
    text, data, bss = map(int, sizes.splitlines()[1].split()[:3])
    return text + data, data + bss + sum(int(frame.split("\t")[1]) for frame in frames)


def row_models(X, y) -> Iterator[list]:
    for bits, fusion in MODELS:
        model = JointClassifier(bits=bits, fusion=fusion).fit(X, y).model_
        widest = c_text.identifiers(model.bits)[max(model.bits, key=model.bits.__getitem__)]
        exports = {"float": {"readings": "float"}, "int16": {"readings": "int16", "scale": 30}}
        if fusion == "tables":
            exports["int16, 8-bit scores"] = exports["int16"] | {"score_bits": 8}
        for title, options in exports.items():
            header = c_header(model, "det", **options)
            cells = [sum(model.bits.values()), fusion, title, f"{header.table_bytes:,}"]
            empty, _ = measure(header.text, "0")
            if header.fusion_bytes < 2**15:
                flash, ram = measure(header.text, "det_predict(row)")
                cells += [f"{flash - empty:,}", ram]
            else:
                cells += ["too large", ""]
            yield [*cells, measure(header.text, f"det_encode_{widest}(*row)")[0] - empty]


def stream_models(X, y) -> Iterator[list]:
    for messages in None, 0.1:
        model = StreamClassifier(bits=8, messages=messages).fit(X, y).model_
        for readings in "float", "int32":
            header = c_header(model, "det", readings=readings)
            nodes = header.node_state_bytes
            largest = max(nodes, key=lambda sensor: (nodes[sensor], model.bits[sensor]))
            calls = [
                "0",
                "det_step((void *)ADC, row, (void *)ADC)",
                f"det_step_{c_text.identifiers(model.bits)[largest]}((void *)ADC, *row)",
                "det_decide((void *)ADC, (void *)ADC)",
            ]
            (empty, _), (flash, ram), (node, _), (centre, _) = (
                measure(header.text, c) for c in calls
            )
            sizes = [len(nodes), flash - empty, ram, header.state_bytes]
            sizes += [node - empty, nodes[largest], centre - empty, header.centre_state_bytes]
            yield [messages or "any", readings, *(f"{size:,}" for size in sizes)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", default=["magic"])
    parser.add_argument("--stream", action="store_true", help="fit stream models")
    given = parser.parse_args()
    titles, models = (STREAM_TITLES, stream_models) if given.stream else (ROW_TITLES, row_models)
    print("| data |", " | ".join(titles), "|")
    print("|---" * (1 + len(titles)) + "|")
    for name in given.names:
        data = read_training(next(given.folder.rglob(f"{name}.csv*")), Roles(target="label"))
        for cells in models(data.features, data.target):
            print("|", " | ".join(map(str, [name, *cells])), "|", flush=True)


if __name__ == "__main__":
    main()

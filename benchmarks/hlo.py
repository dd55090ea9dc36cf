"""The kernels of a compiled program, read from its optimised HLO."""

import math
import re
from typing import NamedTuple

_NO_KERNEL = {"parameter", "constant", "tuple", "get-tuple-element", "bitcast", "while", "call"}
_COLLECTIVE = re.compile(r"(all-\w+|collective-\w+|reduce-scatter)(-start)?")
_INSTRUCTION = re.compile(r"(ROOT )?%\S+ = (.*?) ([a-z][\w\-]*)\(")


class Kernel(NamedTuple):
    """A fusion has the `operations` within it, its result's last."""

    operations: list[str]
    shapes: list[tuple[int, ...]]
    line: str
    operand_bytes: int

    @property
    def elements(self) -> int:
        return max(map(math.prod, self.shapes), default=0)

    @property
    def is_collective(self) -> bool:
        return any(map(_COLLECTIVE.fullmatch, self.operations))

    @property
    def is_sort(self) -> bool:
        return "sort" in self.operations or "RadixSort" in self.line

    @property
    def is_in_place(self) -> bool:
        return bool({"scatter", "dynamic-update-slice"} & set(self.operations))


def _bytes_of(type_: str) -> int:
    arrays = re.findall(r"(\d*)\[([\d,]+)\]", type_)  # As in "f16[8,64]", or "pred[8]".
    return sum(
        int(bits or 8) // 8 * math.prod(map(int, sizes.split(","))) for bits, sizes in arrays
    )


def kernels(text: str) -> tuple[list[Kernel], list[Kernel]]:
    """Those that run once, and those of one step of the outermost loops."""
    blocks = dict(re.findall(r"^(?:ENTRY )?(%\S+) [^\n]*\{\n(.*?)^\}", text, re.M | re.S))

    def listed(block: str) -> list[Kernel]:
        found, types = [], dict(re.findall(r"(%\S+) = (.*?) [a-z][\w\-]*\(", block))
        for line in block.splitlines():
            _, shape, operation = _INSTRUCTION.search(line).groups()
            called = re.search(r"(?:calls|to_apply)=(%[\w.\-]+)", line)
            if operation == "call":
                found += listed(blocks[called[1]])
            elif operation not in _NO_KERNEL:
                is_wrapper = called and operation in ("fusion", "async-start")
                inner = _INSTRUCTION.findall(blocks[called[1]]) if is_wrapper else []
                sizes = re.findall(r"\w\[([\d,]+)\]", shape)
                shapes = [tuple(map(int, each.split(","))) for each in sizes]
                operands = re.findall(r"%[\w.\-]+", line.partition(f" {operation}(")[2])
                read = sum(_bytes_of(types.get(each, "")) for each in set(operands))
                found.append(Kernel([each[2] for each in inner] or [operation], shapes, line, read))
        return found

    entry = blocks[re.search(r"^ENTRY (%\S+)", text, re.M)[1]]
    bodies = re.findall(r"(?:body|condition)=(%[\w.\-]+)", entry)
    return listed(entry), [kernel for body in bodies for kernel in listed(blocks[body])]

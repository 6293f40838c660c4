"""Writes seeded random Parquet files with pyarrow, and compares query results with their values.

    random_files.py write DIRECTORY SEED...    writes DIRECTORY/SEED/*.parquet
    random_files.py compare                    reads [{seed, data}] and prints the differences
"""

import json
import math
import os
import random
import re
import struct
import sys
import uuid
from dataclasses import dataclass
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq

NANOS_PER_TICK = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
NANOS_PER_DAY = 86400 * 10**9
FLOAT_FORMATS = {16: "<e", 32: "<f", 64: "<d"}
INTEGERS = [pa.int8(), pa.int16(), pa.int32(), pa.int64()]
INTEGERS += [pa.uint8(), pa.uint16(), pa.uint32(), pa.uint64()]


@dataclass
class Value:
    """A primitive value in its pyarrow input form, with its type in the file."""

    type: pa.DataType
    raw: object


def choose_decimal(rng):
    precision = rng.choice([rng.randint(1, 38), rng.randint(39, 76)])
    scale = rng.choice([0, min(2, precision), rng.randint(0, precision)])
    return (pa.decimal128 if precision <= 38 else pa.decimal256)(precision, scale)


FAMILIES = {
    "integer": lambda rng: rng.choice(INTEGERS),
    "decimal": choose_decimal,
    "float": lambda rng: rng.choice([pa.float16(), pa.float32(), pa.float64()]),
    "number": lambda rng: FAMILIES[rng.choice(["integer", "decimal", "float"])](rng),
    "timestamp": lambda rng: rng.choice([pa.date32(), *map(pa.timestamp, NANOS_PER_TICK)]),
    "instant": lambda rng: pa.timestamp(rng.choice(list(NANOS_PER_TICK)), "UTC"),
    "time": lambda rng: rng.choice([pa.time32("ms"), pa.time64("us"), pa.time64("ns")]),
    "bytes": lambda rng: rng.choice([pa.string(), pa.binary(), pa.binary(3), pa.json_()]),
    "other": lambda rng: rng.choice([pa.bool_(), pa.uuid(), pa.null()]),
    "any": lambda rng: FAMILIES[rng.choice(list(FAMILIES))](rng),
}


def choose_integer(rng, low, high, is_extreme):
    if not is_extreme:
        return rng.randint(max(low, -5000), min(high, 5000))
    near_limits = [low, low + 1, high - 1, high, min(high, 2**53 + 1)]
    return rng.choice([rng.choice(near_limits), rng.randint(low, high)])


class FileGenerator:
    """Generates the columns and rows of one file."""

    def __init__(self, rng):
        self.rng = rng
        self.uses_int96 = rng.random() < 0.2

    def choose_ticks(self, type, is_extreme, is_nested):
        nanos_per_tick = NANOS_PER_TICK[type.unit]
        if not is_extreme:
            micros = self.rng.randint(-(10**15), 4 * 10**15)
            return micros * 1000 // nanos_per_tick
        limit = 2**63 - 1
        if self.uses_int96:
            limit = min(limit, 4000 * 365 * NANOS_PER_DAY // nanos_per_tick)
        elif type.unit == "s" or (type.unit == "ms" and is_nested):
            # Seconds are stored as milliseconds. DuckDB fails on a nested one past this limit.
            limit //= nanos_per_tick // 1000
        return choose_integer(self.rng, -limit, limit, True)

    def choose_raw(self, type, is_extreme, is_nested):
        rng = self.rng
        if pa.types.is_integer(type):
            low = -(2 ** (type.bit_width - 1)) if pa.types.is_signed_integer(type) else 0
            return choose_integer(rng, low, low + 2**type.bit_width - 1, is_extreme)
        if pa.types.is_decimal(type):
            limit = 10**type.precision - 1
            return Decimal(f"{choose_integer(rng, -limit, limit, is_extreme)}e-{type.scale}")
        if pa.types.is_floating(type):
            layout = FLOAT_FORMATS[type.bit_width]
            packed = struct.pack(layout, round(rng.uniform(-100, 100), rng.randint(0, 6)))
            if is_extreme:
                special = struct.pack(layout, rng.choice([math.nan, math.inf, -math.inf, -0.0]))
                packed = rng.choice([special, rng.randbytes(len(packed))])
            return struct.unpack(layout, packed)[0]
        if pa.types.is_date(type):
            return choose_integer(rng, -(2**31), 2**31 - 1, is_extreme)
        if pa.types.is_timestamp(type):
            return self.choose_ticks(type, is_extreme, is_nested)
        if pa.types.is_time(type):
            nanos = rng.randrange(NANOS_PER_DAY)
            return (nanos if is_extreme else nanos // 1000 * 1000) // NANOS_PER_TICK[type.unit]
        if type == pa.uuid():
            return rng.randbytes(16)
        if type == pa.json_():
            return json.dumps([rng.randint(0, 9), "é"])
        if type == pa.string():
            return "".join(rng.choices("ab 7'\"\n\0é😀", k=rng.randint(0, 20)))
        if type == pa.bool_():
            return rng.random() < 0.5
        return rng.randbytes(3) if is_extreme else bytes(rng.choices(b"xyz", k=3))

    def generate_primitives(self, type, count, is_nested):
        is_extreme = self.rng.random() < 0.4
        null_rate = 1 if type == pa.null() else self.rng.choice([0, 0.2, 0.2, 0.2, 1])
        raws = [
            None if self.rng.random() < null_rate else self.choose_raw(type, is_extreme, is_nested)
            for _ in range(count)
        ]
        stored = type
        if self.uses_int96 and pa.types.is_timestamp(type):
            stored = pa.timestamp(type.unit)  # INT96 has no zone.
        return pa.array(raws, type), [None if raw is None else Value(stored, raw) for raw in raws]

    def generate_column(self, shape, count, is_nested=False, parent_nulls=()):
        """Returns an array of `count` rows, and their values as lists, dicts and Value."""
        rng = self.rng
        kind, detail = shape
        if kind == "primitive":
            return self.generate_primitives(detail(rng), count, is_nested)
        nulls = [is_null or rng.random() < 0.15 for is_null in parent_nulls or [False] * count]
        mask = pa.array(nulls, pa.bool_())
        if kind == "struct":
            names = rng.sample(list(detail), rng.randint(len(detail) - 1, len(detail)))
            children = [self.generate_column(detail[name], count, True, nulls) for name in names]
            arrays, fields = zip(*children)
            array = pa.StructArray.from_arrays(arrays, names, mask=mask)
            values = [dict(zip(names, row)) for row in zip(*fields)]
        else:
            offsets = [0]
            for is_null in nulls:
                offsets.append(offsets[-1] + (0 if is_null else rng.randint(0, 3)))
            items, item_values = self.generate_column(detail, offsets[-1], True)
            values = [item_values[start:end] for start, end in zip(offsets, offsets[1:])]
            if kind == "list":
                array = pa.ListArray.from_arrays(offsets, items, mask=mask)
            else:
                keys = pa.array([f"k{i}" for row in values for i in range(len(row))], pa.string())
                array = pa.MapArray.from_arrays(offsets, keys, items, mask=mask)
                values = [{f"k{i}": item for i, item in enumerate(row)} for row in values]
        return array, [None if is_null else value for is_null, value in zip(nulls, values)]

    def choose_write_options(self):
        rng = self.rng
        return {
            "use_deprecated_int96_timestamps": self.uses_int96,
            "compression": rng.choice(["none", "snappy", "gzip", "zstd", "lz4", "brotli"]),
            "use_dictionary": rng.random() < 0.5,
            "data_page_version": rng.choice(["1.0", "2.0"]),
            "row_group_size": rng.choice([4, 1000]),
            "store_decimal_as_integer": rng.random() < 0.5,
            "write_statistics": rng.random() < 0.8,
            "write_time_adjusted_to_utc": rng.random() < 0.2,
            "use_compliant_nested_type": rng.random() < 0.8,
        }


def choose_shape(rng, depth):
    kind = rng.choice(["list", "map", "struct"]) if rng.random() < 0.35 and depth < 3 else None
    if kind == "struct":
        return kind, {name: choose_shape(rng, depth + 1) for name in ["a", "b c", 'd"e']}
    if kind:
        return kind, choose_shape(rng, depth + 1)
    choose_type = FAMILIES[rng.choice(list(FAMILIES))]
    fixed_type = choose_type(rng)
    return "primitive", rng.choice([choose_type, choose_type, lambda _: fixed_type])


def generate_files(seed):
    """Yields each file's table, write options and expected rows."""
    rng = random.Random(seed)
    shapes = {f"c{i}": choose_shape(rng, 0) for i in range(16)}
    for _ in range(rng.choice([1, 2, 3, 4])):
        generator = FileGenerator(rng)
        row_count = rng.choice([0, 1, 12, 12, 12])
        names = rng.sample(list(shapes), rng.randint(len(shapes) - 2, len(shapes)))
        arrays, columns = zip(*(generator.generate_column(shapes[n], row_count) for n in names))
        rows = [dict(zip(names, row)) for row in zip(*columns)]
        yield pa.table(list(arrays), names), generator.choose_write_options(), rows


def parse_nanos(text):
    """Returns nanoseconds since 1970, or since midnight, and whether `text` is in UTC."""
    pattern = r"(?:([-+]?\d+)-(\d\d)-(\d\d))?T?(?:(\d\d):(\d\d):(\d\d)(?:\.(\d+))?)?(Z|\+00)?"
    *parts, fraction, zone = re.fullmatch(pattern, text).groups()
    year, month, day, hour, minute, second = (int(part or 0) for part in parts)
    days = 0
    if month:
        year -= month <= 2
        days = year * 365 + year // 4 - year // 100 + year // 400
        days += (153 * ((month + 9) % 12) + 2) // 5 + day - 719469
    seconds = days * 86400 + hour * 3600 + minute * 60 + second
    return seconds * 10**9 + int((fraction or "").ljust(9, "0")), zone is not None


def is_equal_primitive(expected, actual):
    type, raw = expected.type, expected.raw
    if isinstance(actual, str) and actual.startswith("\\x"):
        actual = bytes.fromhex(actual[2:])
        if isinstance(raw, bytes) and type != pa.uuid():
            return actual == raw
        actual = actual.decode()
    if pa.types.is_floating(type):
        layout = FLOAT_FORMATS[max(32, type.bit_width)]
        number = struct.unpack(layout, struct.pack(layout, float(actual)))[0]
        return number == raw or (math.isnan(number) and math.isnan(raw))
    if pa.types.is_integer(type) or pa.types.is_decimal(type):
        return Decimal(actual) == raw
    if pa.types.is_date(type):
        return parse_nanos(actual) == (raw * NANOS_PER_DAY, False)
    if pa.types.is_timestamp(type):
        return parse_nanos(actual) == (raw * NANOS_PER_TICK[type.unit], type.tz is not None)
    if pa.types.is_time(type):
        return parse_nanos(actual)[0] == raw * NANOS_PER_TICK[type.unit]
    if type == pa.uuid():
        return actual == str(uuid.UUID(bytes=raw))
    if type == pa.json_():
        return actual in (raw, json.loads(raw))
    if type == pa.bool_():
        return actual is raw or actual == json.dumps(raw)
    return actual == (raw.decode() if isinstance(raw, bytes) else raw)


def find_differences(expected, actual, path):
    if isinstance(expected, dict) and isinstance(actual, dict):
        for key in expected.keys() | actual.keys():
            yield from find_differences(expected.get(key), actual.get(key), f"{path}.{key}")
    elif isinstance(expected, list) and isinstance(actual, list) and len(expected) == len(actual):
        for index, pair in enumerate(zip(expected, actual)):
            yield from find_differences(*pair, f"{path}[{index}]")
    elif isinstance(expected, Value) and actual is not None:
        if not is_equal_primitive(expected, actual):
            yield f"{path}: expected {expected}, got {actual!r}"
    elif expected is not None or actual is not None:
        yield f"{path}: expected {expected}, got {actual!r}"[:300]


def write_files(output_directory, seeds):
    for seed in seeds:
        os.makedirs(f"{output_directory}/{seed}")
        for index, (table, options, _) in enumerate(generate_files(int(seed))):
            pq.write_table(table, f"{output_directory}/{seed}/{index}.parquet", **options)


def compare_results(results):
    for result in results:
        expected = [row for _, _, rows in generate_files(result["seed"]) for row in rows]
        actual = json.loads(result["data"], parse_float=Decimal)
        for difference in find_differences(expected, actual, f"seed {result['seed']}: rows"):
            print(difference)


if sys.argv[1] == "write":
    write_files(sys.argv[2], sys.argv[3:])
else:
    compare_results(json.load(sys.stdin))

"""Writes Arrow IPC streams in Snowflake's encodings with pyarrow, for the fake in snowflake.ts.

Each input line is JSON: {"columns": [rowtype entry], "rows": [[cell]], "options": {...}}. A cell is
null, the text that a JSON result would hold, or for a structured type a list or an object of cells.
Each output line is JSON: {"stream": base64} or {"error": message}.
"""

import base64
import decimal
import json
import sys
import traceback

import pyarrow as pa

decimal.getcontext().prec = 80
INTEGERS = [pa.int8(), pa.int16(), pa.int32(), pa.int64()]


def convert_cells(cells, convert):
    return [None if cell is None else convert(cell) for cell in cells]


def scale_cells(cells, scale):
    """The number that starts each cell, times 10**scale."""
    return convert_cells(cells, lambda cell: int(decimal.Decimal(cell.split()[0]).scaleb(scale)))


def get_null_mask(cells):
    return pa.array([cell is None for cell in cells], pa.bool_())


def encode_integers(values, scale=0, types=INTEGERS):
    """Uses the first of `types` that holds every value, or else decimal128."""
    magnitude = max((max(value, ~value) for value in values if value is not None), default=0)
    for integer_type in types:
        if magnitude < 1 << (integer_type.bit_width - 1):
            return pa.array(values, integer_type)
    decimals = convert_cells(values, lambda value: decimal.Decimal(value).scaleb(-scale))
    return pa.array(decimals, pa.decimal128(38, scale))


def encode_struct(column, cells, children):
    mask = None if column.get("nullsInChildrenOnly") else get_null_mask(cells)
    return pa.StructArray.from_arrays(list(children.values()), list(children), mask=mask)


def encode_timestamps(column, cells):
    """Up to scale 7 (3 with an offset), `epoch` is scaled; beyond it, there is a `fraction`."""
    scale = column["scale"]
    has_offset = column["type"] == "timestamp_tz"
    if scale <= (3 if has_offset else 7):
        children = {"epoch": pa.array(scale_cells(cells, scale), pa.int64())}
    else:
        nanos = scale_cells(cells, 9)
        children = {
            "epoch": pa.array(convert_cells(nanos, lambda value: value // 10**9), pa.int64()),
            "fraction": pa.array(convert_cells(nanos, lambda value: value % 10**9), pa.int32()),
        }
    metadata = {"byteLength": "16" if "fraction" in children else "8"}
    if has_offset:
        offsets = convert_cells(cells, lambda cell: int(cell.split()[1]))
        children["timezone"] = pa.array(offsets, pa.int32())
    if len(children) == 1:
        return children["epoch"], metadata
    return encode_struct(column, cells, children), metadata


def encode_decfloats(column, cells):
    def encode_significand(cell):
        number = decimal.Decimal(cell)
        value = int(number.scaleb(-number.as_tuple().exponent))
        return value.to_bytes(max(value, ~value).bit_length() // 8 + 1, "big", signed=True)

    exponents = convert_cells(cells, lambda cell: decimal.Decimal(cell).as_tuple().exponent)
    children = {
        "exponent": pa.array(exponents, pa.int16()),
        "significand": pa.array(convert_cells(cells, encode_significand), pa.binary()),
    }
    return encode_struct(column, cells, children)


def encode_structured(column, cells):
    fields = column["fields"]
    mask = get_null_mask(cells)
    if column["type"] == "object":
        pairs = [
            encode_column(field, convert_cells(cells, lambda cell: cell[field["name"]]))
            for field in fields
        ]
        return pa.StructArray.from_arrays(
            [array for _, array in pairs], fields=[field for field, _ in pairs], mask=mask
        )
    offsets = [0]
    for cell in cells:
        offsets.append(offsets[-1] + len(cell or []))
    offsets = pa.array(offsets, pa.int32())
    items = [item for cell in cells for item in cell or []]
    if column["type"] == "array":
        field, values = encode_column({"name": "element", **fields[0]}, items)
        return pa.ListArray.from_arrays(offsets, values, pa.list_(field), mask=mask)
    key_field, keys = encode_column({"name": "key", **fields[0]}, items)
    values = [value for cell in cells for value in (cell or {}).values()]
    value_field, values = encode_column({"name": "value", **fields[1]}, values)
    map_type = pa.map_(key_field.with_nullable(False), value_field)
    return pa.MapArray.from_arrays(offsets, keys, values, map_type, mask=mask)


def encode_values(column, cells):
    scale = column.get("scale") or 0
    match column["type"]:
        case "fixed":
            return encode_integers(scale_cells(cells, scale), scale)
        case "real":
            return pa.array(convert_cells(cells, float), pa.float64())
        case "decfloat":
            return encode_decfloats(column, cells)
        case "boolean":
            return pa.array(convert_cells(cells, lambda cell: cell == "1"), pa.bool_())
        case "binary":
            return pa.array(convert_cells(cells, bytes.fromhex), pa.binary())
        case "date":
            return pa.array(convert_cells(cells, int), pa.date32())
        case "time":
            return pa.array(scale_cells(cells, scale), pa.int32() if scale <= 4 else pa.int64())
        case "interval_year_month":
            return encode_integers(convert_cells(cells, int))
        case "interval_day_time":
            return encode_integers(convert_cells(cells, int), types=[pa.int64()])
        case "vector":
            element = pa.float32() if column["fields"][0]["type"] == "real" else pa.int32()
            vector_type = pa.list_(element, column["vectorDimension"])
            return pa.array(convert_cells(cells, json.loads), vector_type)
        case "array" | "object" | "map" if "fields" in column:
            return encode_structured(column, cells)
        case _:
            return pa.array(cells, pa.string())


def encode_column(column, cells):
    """Returns the field and the array."""
    if column["type"].startswith("timestamp"):
        array, metadata = encode_timestamps(column, cells)
    else:
        array, metadata = encode_values(column, cells), {}
    metadata["logicalType"] = column["type"].upper()
    metadata["precision"] = str(column.get("precision") or 0)
    metadata["scale"] = str(column.get("scale") or 0)
    return pa.field(column["name"], array.type, metadata=metadata), array


def write_stream(columns, rows, options):
    pairs = [encode_column(column, [row[i] for row in rows]) for i, column in enumerate(columns)]
    schema = pa.schema([field for field, _ in pairs])
    table = pa.Table.from_arrays([array for _, array in pairs], schema=schema)
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        writer.write_table(table, max_chunksize=300)
    return sink.getvalue().to_pybytes()


for line in sys.stdin:
    try:
        response = {"stream": base64.b64encode(write_stream(**json.loads(line))).decode()}
    except Exception:
        response = {"error": traceback.format_exc()}
    print(json.dumps(response), flush=True)

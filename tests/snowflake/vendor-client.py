"""Queries the fake with snowflake-connector-python, and prints the rows in Penstock's JSON format.

Standard input is JSON: {"port", "privateKey", "accessToken", "statements"}.
"""

import datetime
import decimal
import json
import math
import os
import re
import sys

# The client probes cloud metadata addresses, so it is imported only where no route exists.
with open("/proc/net/route") as routes:
    if any(line.split()[0] not in ("Iface", "lo") for line in routes):
        sys.exit("This script must run in a network namespace that has only loopback.")
if os.environ.get("SNOWFLAKE_DISABLE_PLATFORM_DETECTION") != "true":
    sys.exit("SNOWFLAKE_DISABLE_PLATFORM_DETECTION must be true.")

import snowflake.connector
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from snowflake.connector.constants import FIELD_ID_TO_NAME

# The client scales decimals in the default context, which has 28 digits.
decimal.DefaultContext.prec = decimal.getcontext().prec = 38


def format_parts(*parts):
    return "".join(f"{count}{unit}" for count, unit in parts if count)


def format_timedelta(value):
    sign = -1 if value < datetime.timedelta() else 1
    value = abs(value)
    seconds = value.seconds % 60 + decimal.Decimal(value.microseconds) / 10**6
    time = format_parts(
        (sign * (value.seconds // 3600), "H"),
        (sign * (value.seconds // 60 % 60), "M"),
        (sign * seconds, "S"),
    )
    return "P" + format_parts((sign * value.days, "D")) + (time and "T" + time)


def format_value(value):
    """Returns `value` for JSON. A number that does not round-trip through a double is a string."""
    match value:
        case bool() | str() | None:
            return value
        case int() | decimal.Decimal():
            is_exact = decimal.Decimal(repr(float(value))) == value and abs(value) < 2**53
            return float(value) if is_exact else str(value)
        case float():
            return value if math.isfinite(value) else json.dumps(value)
        case bytes() | bytearray():
            return "\\x" + value.hex()
        case datetime.datetime() if value.tzinfo:
            return format_value(value.astimezone(datetime.UTC).replace(tzinfo=None)) + "Z"
        case datetime.date() | datetime.time():
            return re.sub(r"(\.\d*?)0+$", r"\1", value.isoformat())
        case datetime.timedelta():
            return format_timedelta(value)
        case list():
            return [format_value(item) for item in value]
        case dict():
            return {key: format_value(item) for key, item in value.items()}


def format_cell(value, type_name):
    if isinstance(value, str) and type_name in ("VARIANT", "OBJECT", "ARRAY", "GEOGRAPHY"):
        return format_value(json.loads(value))
    if isinstance(value, str) and type_name == "INTERVAL_YEAR_MONTH":
        years, months = (int(value[0] + digits) for digits in value[1:].split("-"))
        return "P" + format_parts((years, "Y"), (months, "M"))
    return format_value(value)


def read_column(connection, statement, parameters=None):
    cursor = connection.cursor().execute(statement, parameters)
    type_name = FIELD_ID_TO_NAME[cursor.description[0].type_code]
    return [format_cell(row[0], type_name) for row in cursor]


request = json.load(sys.stdin)
settings = {
    "protocol": "http",
    "host": "127.0.0.1",
    "port": request["port"],
    "account": "xy12345.eu-west-1",
    "user": "reader",
    "database": "shop",
    "paramstyle": "qmark",
    "login_timeout": 60,
    "network_timeout": 60,
}
private_key = load_pem_private_key(request["privateKey"].encode(), None)
with snowflake.connector.connect(**settings, private_key=private_key) as connection:
    output = {statement: read_column(connection, statement) for statement in request["statements"]}
with snowflake.connector.connect(
    **settings, authenticator="PROGRAMMATIC_ACCESS_TOKEN", token=request["accessToken"]
) as connection:
    output["bindings"] = [
        read_column(connection, "SELECT ?", [value])[0] for value in ("it's", 7, b"\0\xff", None)
    ]
json.dump(output, sys.stdout)

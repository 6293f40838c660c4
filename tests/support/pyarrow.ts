import { runChecked, getToolPath } from "./processes.ts";

const prelude = `
import os
from decimal import Decimal
import pyarrow as pa
import pyarrow.parquet as pq

def write_file(path, columns, **options):
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    pq.write_table(pa.table(columns), path, **options)
`;

/**
 * Runs Python in `directory`, with `pa`, `pq`, `Decimal` and
 * `write_file(path, columns, **options)`, which writes Parquet through pyarrow.
 */
export const runPyarrow = (directory: string, script: string) =>
  runChecked([getToolPath("servers", "bin/python"), "-"], {
    cwd: directory,
    input: prelude + script,
  });

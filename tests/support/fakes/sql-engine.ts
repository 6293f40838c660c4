import { DatabaseSync, type SQLInputValue } from "node:sqlite";

export type StorageClass = "integer" | "real" | "text" | "blob";

const escapes = { n: "\n", r: "\r", t: "\t", "0": "\0" };
const unescapeLiteral = (text: string) =>
  text.replace(/''|\\x(..)|\\u(....)|\\(.)/gs, (_match, hex, codeUnit, letter) => {
    if (hex ?? codeUnit) return String.fromCharCode(parseInt(hex ?? codeUnit, 16));
    return letter ? (escapes[letter] ?? letter) : "'";
  });

/** Translates warehouse SQL for SQLite, which has no backslash escapes or typed literals. */
const translateToSqlite = (sql: string) =>
  sql
    .replace(
      /--.*|\/\*[^]*?\*\/|"[^"]*"|`[^`]*`|(?:\bDATE\s+)?'((?:[^'\\]|''|\\[^])*)'/gi,
      (match, text) =>
        text === undefined ? match : `'${unescapeLiteral(text).replaceAll("'", "''")}'`,
    )
    .replace("IN UNNEST([])", "IN ()");

function getStorageClass(value: unknown, declaredType: string | null): StorageClass {
  if (value instanceof Uint8Array) return "blob";
  if (typeof value === "bigint" || (value === undefined && /INT/i.test(declaredType ?? "")))
    return "integer";
  return typeof value === "number" ? "real" : "text";
}

/** Backs a fake warehouse with real tables, so a write that passes the guard changes data. */
export class SqlEngine extends DatabaseSync {
  constructor() {
    super(":memory:");
    this.function("from_hex", (hex) => Buffer.from(String(hex), "hex"));
  }

  /** Throws if SQLite cannot compile the statement. */
  validateSql(sql: string) {
    this.prepare(translateToSqlite(sql));
  }

  /** Returns every column of every table. */
  listTableColumns(): { table: string; name: string; type: string; notnull: number; pk: number }[] {
    const sql = `SELECT t.name AS "table", c.* FROM sqlite_schema t, pragma_table_info(t.name) c`;
    return this.prepare(sql).all() as any;
  }

  runQuery(sql: string, values: SQLInputValue[] = []) {
    const statement = this.prepare(translateToSqlite(sql));
    statement.setReadBigInts(true);
    statement.setReturnArrays(true);
    const rows = statement.all(...values) as unknown as SQLInputValue[][];
    const columns = statement.columns().map(({ name, type }, index) => {
      return {
        name,
        kind: getStorageClass(rows.find((row) => row[index] !== null)?.[index], type),
      };
    });
    return { columns, rows };
  }
}

/** Converts the values of `row` to text, which is the warehouses' wire format. */
export const convertRowToText = (row: SQLInputValue[], binaryEncoding: "hex" | "base64") =>
  row.map((value) => {
    if (value instanceof Uint8Array) return Buffer.from(value).toString(binaryEncoding);
    return value === null ? null : String(value);
  });

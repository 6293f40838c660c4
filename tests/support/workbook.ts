import { crc32, deflateRawSync, inflateRawSync } from "node:zlib";

function encodeLittleEndian(...fields: [bytes: number, value: number][]) {
  return Buffer.concat(
    fields.map(([bytes, value]) => {
      const field = Buffer.alloc(bytes);
      field.writeUIntLE(value, 0, bytes);
      return field;
    }),
  );
}

/** Creates a ZIP archive. `declaredSizes` overrides the uncompressed sizes in its headers. */
export function createZip(
  parts: Record<string, string>,
  declaredSizes: Record<string, number> = {},
) {
  const localEntries: Buffer[] = [];
  const centralEntries: Buffer[] = [];
  let offset = 0;
  for (const [name, text] of Object.entries(parts)) {
    const compressedData = deflateRawSync(text, { level: 1 });
    // prettier-ignore
    const commonHeader = encodeLittleEndian(
      [2, 20], [2, 0], [2, 8], [2, 0], [2, 33], [4, crc32(text)], [4, compressedData.length],
      [4, declaredSizes[name] ?? Buffer.byteLength(text)], [2, name.length], [2, 0],
    );
    const nameBytes = Buffer.from(name);
    const localEntry = Buffer.concat([
      encodeLittleEndian([4, 0x04034b50]),
      commonHeader,
      nameBytes,
      compressedData,
    ]);
    const offsetFields = encodeLittleEndian([6, 0], [4, 0], [4, offset]);
    centralEntries.push(
      Buffer.concat([
        encodeLittleEndian([4, 0x02014b50], [2, 20]),
        commonHeader,
        offsetFields,
        nameBytes,
      ]),
    );
    localEntries.push(localEntry);
    offset += localEntry.length;
  }
  const centralDirectory = Buffer.concat(centralEntries);
  const entryCount = centralEntries.length;
  // prettier-ignore
  const endRecord = encodeLittleEndian(
    [4, 0x06054b50], [4, 0], [2, entryCount], [2, entryCount], [4, centralDirectory.length], [4, offset], [2, 0],
  );
  return Buffer.concat([...localEntries, centralDirectory, endRecord]);
}

/** Returns the text of each part of `archive`, whose local headers must contain the sizes. */
export function extractZip(archive: Buffer) {
  const parts: Record<string, string> = {};
  for (let offset = 0; archive.readUInt32LE(offset) === 0x04034b50;) {
    const nameEnd = offset + 30 + archive.readUInt16LE(offset + 26);
    const start = nameEnd + archive.readUInt16LE(offset + 28);
    const end = start + archive.readUInt32LE(offset + 18);
    parts[`${archive.subarray(offset + 30, nameEnd)}`] =
      `${inflateRawSync(archive.subarray(start, end))}`;
    offset = end;
  }
  return parts;
}

/** A plain value, a number with a built-in or custom format, or the raw XML of a <c> element. */
export type Cell =
  | string
  | number
  | boolean
  | null
  | { value: number; format: string | number }
  | { attributes: string; xml: string };

/** Builds the XML parts of a workbook, with text in the shared string table as Excel stores it. */
export function buildWorkbookParts(sheets: Record<string, Iterable<Cell[]>>, date1904 = false) {
  const strings = new Map<string, number>();
  const formats = new Map<string | number, number>([[0, 0]]);
  const internKey = <Key>(table: Map<Key, number>, key: Key) =>
    table.get(key) ?? table.set(key, table.size).size - 1;
  const escapeXml = (text: string) =>
    text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll('"', "&quot;");
  const formatCell = (value: Cell, address: string) => {
    const formatValueCell = (attributes: string, storedValue: unknown) =>
      `<c r="${address}"${attributes}><v>${storedValue}</v></c>`;
    if (value === null) return "";
    if (typeof value === "string") return formatValueCell(' t="s"', internKey(strings, value));
    if (typeof value === "boolean") return formatValueCell(' t="b"', Number(value));
    if (typeof value === "number") return formatValueCell("", value);
    if ("format" in value)
      return formatValueCell(` s="${internKey(formats, value.format)}"`, value.value);
    return `<c r="${address}" ${value.attributes}>${value.xml}</c>`;
  };
  const formatRow = (cells: Cell[], rowIndex: number) =>
    `<row r="${rowIndex + 1}">${cells.map((cell, index) => formatCell(cell, String.fromCharCode(65 + index) + (rowIndex + 1))).join("")}</row>`;

  const parts: Record<string, string> = {};
  const names = Object.keys(sheets);
  names.forEach((name, index) => {
    parts[`xl/worksheets/s${index}.xml`] =
      `<worksheet><sheetData>${Array.from(sheets[name], formatRow).join("")}</sheetData></worksheet>`;
  });
  const joinXml = <Item>(
    items: Iterable<Item>,
    formatItem: (item: Item, index: number) => string,
  ) => Array.from(items, formatItem).join("");
  parts["xl/workbook.xml"] =
    `<workbook xmlns:r="r"><workbookPr date1904="${date1904}"/><sheets>` +
    `${joinXml(names, (name, index) => `<sheet name="${name}" r:id="s${index}"/>`)}</sheets></workbook>`;
  parts["xl/_rels/workbook.xml.rels"] =
    `<Relationships>${joinXml(names, (_, index) => `<Relationship Id="s${index}" Type="r/worksheet" Target="worksheets/s${index}.xml"/>`)}</Relationships>`;
  parts["xl/sharedStrings.xml"] =
    `<sst>${joinXml(strings.keys(), (text) => `<si><t>${escapeXml(text)}</t></si>`)}</sst>`;
  parts["xl/styles.xml"] =
    `<styleSheet><numFmts>${joinXml(formats.keys(), (code, index) => (typeof code === "string" ? `<numFmt numFmtId="${164 + index}" formatCode="${escapeXml(code)}"/>` : ""))}</numFmts>` +
    `<cellXfs>${joinXml(formats.keys(), (code, index) => `<xf numFmtId="${typeof code === "string" ? 164 + index : code}"/>`)}</cellXfs></styleSheet>`;
  return parts;
}

export const createWorkbook = (rows: Iterable<Cell[]>, date1904 = false) =>
  createZip(buildWorkbookParts({ Data: rows }, date1904));

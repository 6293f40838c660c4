import { Paper, SegmentedControl, Select, Table, Text } from "@mantine/core";
import { useState } from "react";
import { useOperationQuery } from "../api.ts";
import { OffsetPagination } from "../components/controls.tsx";
import { QueryBoundary } from "../components/feedback.tsx";
import { Section } from "../components/layout.tsx";
import { formatCount } from "../format.ts";
import type { ResultColumn } from "../operations.generated.ts";
import { Chart } from "./Chart.tsx";
import { formatCellValue, isNumeric, type Row, useWorkspace } from "./model.ts";

const pageSizeByView = { table: 50, bar: 100, line: 1000 };
type ResultView = keyof typeof pageSizeByView;

function ResultTable({ columns, rows }: { columns: ResultColumn[]; rows: Row[] }) {
  const getAlignment = (column: ResultColumn) => (isNumeric(column) ? "right" : "left");
  return (
    <Paper mah={520} tabIndex={0} role="group" aria-label="Rows" style={{ overflow: "auto" }}>
      <Table stickyHeader highlightOnHover verticalSpacing={6}>
        <Table.Thead>
          <Table.Tr>
            {columns.map((column) => (
              <Table.Th key={column.name} ta={getAlignment(column)}>
                <Text
                  className="cell"
                  size="sm"
                  fw={600}
                  c="var(--mantine-color-text)"
                  ml={isNumeric(column) ? "auto" : 0}
                >
                  {column.name}
                </Text>
                <Text
                  className="cell"
                  fz={11}
                  ml={isNumeric(column) ? "auto" : 0}
                  title={column.type}
                >
                  {column.type}
                </Text>
              </Table.Th>
            ))}
          </Table.Tr>
        </Table.Thead>
        <Table.Tbody>
          {rows.map((row, index) => (
            <Table.Tr key={index}>
              {columns.map((column) => {
                const text = formatCellValue(row[column.name]);
                const isNull = row[column.name] === null;
                return (
                  <Table.Td
                    key={column.name}
                    className="cell"
                    data-numeric={isNumeric(column)}
                    ta={getAlignment(column)}
                    c={isNull ? "dimmed" : undefined}
                    fs={isNull ? "italic" : undefined}
                    title={text.length > 30 ? text.slice(0, 2000) : undefined}
                  >
                    {text.slice(0, 200).replaceAll("\n", "↵")}
                    {text.length > 200 && "…"}
                  </Table.Td>
                );
              })}
            </Table.Tr>
          ))}
        </Table.Tbody>
      </Table>
    </Paper>
  );
}

// Columns are paginated, because a browser takes many seconds to render a thousand of them.
const columnsPerPage = 50;

function PagedResultTable({ columns, rows }: { columns: ResultColumn[]; rows: Row[] }) {
  const [columnOffset, setColumnOffset] = useState(0);
  const columnRangeOptions = Array.from(
    { length: Math.ceil(columns.length / columnsPerPage) },
    (_, pageIndex) => {
      const start = pageIndex * columnsPerPage;
      const end = Math.min(start + columnsPerPage, columns.length);
      return {
        value: `${start}`,
        label: `Columns ${start + 1}–${end}, from ${columns[start]?.name}`,
      };
    },
  );
  return (
    <>
      {columnRangeOptions.length > 1 && (
        <Select
          aria-label="Columns"
          maw={340}
          allowDeselect={false}
          data={columnRangeOptions}
          value={`${columnOffset}`}
          onChange={(start) => setColumnOffset(Number(start))}
        />
      )}
      <ResultTable
        columns={columns.slice(columnOffset, columnOffset + columnsPerPage)}
        rows={rows}
      />
    </>
  );
}

type Props = { runId: string; rowCount: number; columns: ResultColumn[] };

export function ResultSection({ runId, rowCount, columns }: Props) {
  const workspace = useWorkspace().name;
  const [{ view, offset }, setViewState] = useState({ view: "table" as ResultView, offset: 0 });
  const limit = pageSizeByView[view];
  const pageQuery = useOperationQuery(
    "runs.rows",
    { run_id: runId, offset, limit },
    { workspace, isPaged: true },
  );
  // The generated type of `rows` is opaque, because the keys are the result's column names.
  const rows = (pageQuery.data?.rows ?? []) as Row[];
  return (
    <Section
      title="Result"
      description={`${formatCount(rowCount, "row")}, ${formatCount(columns.length, "column")}`}
      actions={
        rowCount > 0 &&
        pageQuery.data?.stored && (
          <SegmentedControl<ResultView>
            size="xs"
            aria-label="View"
            value={view}
            onChange={(view) => setViewState({ view, offset: 0 })}
            data={[
              { value: "table", label: "Table" },
              { value: "bar", label: "Bars" },
              { value: "line", label: "Line" },
            ]}
          />
        )
      }
    >
      <QueryBoundary query={pageQuery}>
        {({ stored, total = 0, truncated }) =>
          !stored ? (
            <Text size="sm" c="dimmed">
              These rows are no longer stored: the relation was run again, or dropped.
            </Text>
          ) : (
            <>
              {view === "table" ? (
                <PagedResultTable columns={columns} rows={rows} />
              ) : (
                <Chart kind={view} columns={columns} rows={rows} />
              )}
              {truncated && (
                <Text size="sm" c="dimmed">
                  These rows are large, so this page shows only {rows.length} of them. Export the
                  relation to see all.
                </Text>
              )}
              <OffsetPagination
                offset={offset}
                pageSize={limit}
                totalCount={total}
                onChange={(offset) => setViewState({ view, offset })}
              />
            </>
          )
        }
      </QueryBoundary>
    </Section>
  );
}

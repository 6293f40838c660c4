import { Group, Select, Stack, Text } from "@mantine/core";
import { useElementSize } from "@mantine/hooks";
import { useState } from "react";
import type { ResultColumn } from "../operations.generated.ts";
import { formatCellValue, isNumeric, type Row } from "./model.ts";

const chartHeight = 320;
const margin = { top: 12, right: 16, bottom: 32, left: 60 };
const markColor = "var(--mantine-primary-color-5)";
const compactNumberFormat = new Intl.NumberFormat("en", {
  notation: "compact",
  maximumSignificantDigits: 4,
});

/** Returns evenly spaced, round axis ticks whose range includes zero and all of `values`. */
function computeTicks(values: number[]) {
  const minValue = Math.min(0, ...values);
  const maxValue = Math.max(0, ...values) || (minValue < 0 ? 0 : 1);
  const minStep = maxValue / 4 - minValue / 4;
  const magnitude = 10 ** Math.floor(Math.log10(minStep));
  const step = ([1, 2, 5].find((factor) => factor * magnitude >= minStep) ?? 10) * magnitude;
  const firstTickIndex = Math.floor(minValue / step);
  return Array.from(
    { length: Math.ceil(maxValue / step) - firstTickIndex + 1 },
    (_, i) => (firstTickIndex + i) * step,
  );
}

type Point = { label: string; text: string; value: number };
type ChartKind = "bar" | "line";

function Plot({ kind, points, title }: { kind: ChartKind; points: Point[]; title: string }) {
  const { ref, width } = useElementSize<HTMLDivElement>();
  const ticks = computeTicks(points.map(({ value }) => value).filter(Number.isFinite));
  const [minValue = 0, maxValue = 1] = [ticks[0], ticks.at(-1)];
  const bandWidth = Math.max(width - margin.left - margin.right, 1) / points.length;
  const scaleX = (index: number) => margin.left + bandWidth * (index + 0.5);
  const scaleY = (value: number) =>
    margin.top +
    ((maxValue - value) / (maxValue - minValue)) * (chartHeight - margin.top - margin.bottom);

  const labelWidth = 7 * Math.min(Math.max(...points.map(({ label }) => label.length)), 14) + 16;
  const labelInterval = Math.ceil(labelWidth / bandWidth);
  const barWidth = Math.min(bandWidth * 0.7, 72);
  // After a non-finite value, the path starts a new segment.
  const pathCommands = points.map(({ value }, i) =>
    Number.isFinite(value)
      ? `${Number.isFinite(points[i - 1]?.value) ? "L" : "M"}${scaleX(i)},${scaleY(value)}`
      : "",
  );

  return (
    <div ref={ref}>
      <svg className="chart" width="100%" height={chartHeight} role="img" aria-label={title}>
        {ticks.map((tick) => (
          <g key={tick} transform={`translate(0 ${scaleY(tick)})`}>
            <line
              x1={margin.left}
              x2="100%"
              stroke={tick ? "var(--app-border-color)" : "var(--mantine-color-dimmed)"}
            />
            <text x={margin.left - 10} dy="0.32em" textAnchor="end">
              {compactNumberFormat.format(tick)}
            </text>
          </g>
        ))}
        {kind === "line" && (
          <path
            d={pathCommands.join("")}
            fill="none"
            stroke={markColor}
            strokeWidth={2}
            strokeLinejoin="round"
          />
        )}
        {points.map(({ label, text, value }, i) => (
          <g key={i}>
            <title>{`${label}: ${text}`}</title>
            <rect
              x={scaleX(i) - bandWidth / 2}
              width={bandWidth}
              height={chartHeight}
              fill="transparent"
            />
            {Number.isFinite(value) &&
              (kind === "bar" ? (
                <rect
                  className="mark"
                  x={scaleX(i) - barWidth / 2}
                  width={barWidth}
                  y={scaleY(Math.max(value, 0))}
                  height={Math.abs(scaleY(value) - scaleY(0))}
                  rx={2}
                  fill={markColor}
                />
              ) : (
                <circle
                  className="mark"
                  cx={scaleX(i)}
                  cy={scaleY(value)}
                  r={bandWidth > 8 ? 3 : 1}
                  fill={markColor}
                />
              ))}
            {i % labelInterval === 0 && (
              <text x={scaleX(i)} y={chartHeight - 10} textAnchor="middle">
                {label.length > 14 ? label.slice(0, 13) + "…" : label}
              </text>
            )}
          </g>
        ))}
      </svg>
    </div>
  );
}

export function Chart({
  kind,
  columns,
  rows,
}: {
  kind: ChartKind;
  columns: ResultColumn[];
  rows: Row[];
}) {
  const columnNames = columns.map(({ name }) => name);
  const numericColumnNames = columns.filter(isNumeric).map(({ name }) => name);
  const [labelColumn, setLabelColumn] = useState(
    columnNames.find((name) => !numericColumnNames.includes(name)) ?? columnNames[0] ?? null,
  );
  const [valueColumn, setValueColumn] = useState(numericColumnNames.at(-1) ?? null);
  if (labelColumn === null || valueColumn === null) {
    return (
      <Text size="sm" c="dimmed">
        A chart needs a column of numbers, and this result has none.
      </Text>
    );
  }
  const points = rows.map((row) => ({
    label: formatCellValue(row[labelColumn]),
    text: formatCellValue(row[valueColumn]),
    value: Number(row[valueColumn] ?? NaN),
  }));
  return (
    <Stack>
      <Group gap="xs" grow maw={440}>
        <Select
          size="xs"
          label="Label"
          data={columnNames}
          value={labelColumn}
          onChange={setLabelColumn}
        />
        <Select
          size="xs"
          label="Value"
          data={numericColumnNames}
          value={valueColumn}
          onChange={setValueColumn}
        />
      </Group>
      <Plot kind={kind} points={points} title={`${valueColumn} by ${labelColumn}`} />
    </Stack>
  );
}

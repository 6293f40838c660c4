import { Badge, Button, Group, Menu, Stack, Text } from "@mantine/core";
import { useState } from "react";
import { Link, useNavigate, useParams } from "react-router";
import {
  showSuccessNotification,
  callOperation,
  useApiMutation,
  useOperationQuery,
  showWarningNotification,
} from "../api.ts";
import { DestructiveButton, OffsetPagination } from "../components/controls.tsx";
import {
  EmptyPanel,
  QueryBoundary,
  ErrorAlert,
  WarningAlert,
  RelativeTime,
} from "../components/feedback.tsx";
import { ListTable, Section } from "../components/layout.tsx";
import { formatByteSize, formatCount, buildWorkspaceUrl } from "../format.ts";
import { IconDownload, IconRefresh, IconTable } from "../icons.ts";
import type { RelationInfo } from "../operations.generated.ts";
import { downloadFile } from "./download.ts";
import { LineageGraph } from "./LineageGraph.tsx";
import { useWorkspace } from "./model.ts";
import { RunHeading, RunQuerySection, RunResult, useRun } from "./RunPage.tsx";

const pageSize = 50;
const exportFormatLabels = { csv: "CSV", xlsx: "Excel", parquet: "Parquet", json: "JSON" };

export function RelationsTab() {
  const workspace = useWorkspace().name;
  const [offset, setOffset] = useState(0);
  const relationsQuery = useOperationQuery(
    "relations",
    { offset, limit: pageSize },
    { workspace, isPolling: true, isPaged: true },
  );
  const renderNameCell = ({ name, stale }: RelationInfo) => (
    <Group gap="xs" wrap="nowrap">
      <Text
        component={Link}
        to={buildWorkspaceUrl(workspace, "relations", name)}
        className="stretched-link"
        size="sm"
        fw={550}
        truncate
      >
        {name}
      </Text>
      {stale && <Badge color="orange">Stale</Badge>}
    </Group>
  );
  return (
    <Stack gap="sm">
      <QueryBoundary query={relationsQuery}>
        {({ relations, total, used_bytes, quota_bytes }) =>
          total === 0 ? (
            <EmptyPanel icon={<IconTable />} title="No relations yet">
              Each query's result is stored as a relation, which later queries can join.
            </EmptyPanel>
          ) : (
            <>
              <Text
                size="sm"
                c="dimmed"
              >{`${formatCount(total, "stored result")}, using ${formatByteSize(used_bytes)} of ${formatByteSize(quota_bytes)}.`}</Text>
              <ListTable
                label="Relations"
                hasClickableRows
                items={relations}
                columns={[
                  { title: "Relation", fillsWidth: true, renderCell: renderNameCell },
                  {
                    title: "Source",
                    isHiddenOnMobile: true,
                    renderCell: ({ connection }) => <span className="nowrap">{connection}</span>,
                  },
                  {
                    title: "Rows",
                    isRightAligned: true,
                    renderCell: ({ row_count }) => row_count?.toLocaleString("en"),
                  },
                  {
                    title: "Size",
                    isRightAligned: true,
                    isHiddenOnMobile: true,
                    renderCell: (relation) => (
                      <span className="nowrap">{formatByteSize(relation.bytes)}</span>
                    ),
                  },
                  {
                    title: "Updated",
                    isRightAligned: true,
                    isHiddenOnMobile: true,
                    renderCell: ({ updated_at }) =>
                      updated_at && <RelativeTime time={updated_at} />,
                  },
                ]}
              />
              <OffsetPagination
                offset={offset}
                pageSize={pageSize}
                totalCount={total}
                onChange={setOffset}
              />
            </>
          )
        }
      </QueryBoundary>
    </Stack>
  );
}

function ExportMenu({ relation }: { relation: string }) {
  const workspace = useWorkspace().name;
  const exportMutation = useApiMutation(async (format: string) => {
    // The timestamp in the file name prevents overwriting an earlier export.
    const outputPath = `data/downloads/${relation}-${new Date().toISOString().replace(/[-:]|\..*/g, "")}.${format}`;
    const { warnings } = await callOperation("export", { relation, to: outputPath }, workspace);
    warnings.forEach(showWarningNotification);
    await downloadFile(workspace, outputPath);
  });
  return (
    <Menu shadow="md">
      <Menu.Target>
        <Button
          variant="default"
          loading={exportMutation.isPending}
          leftSection={<IconDownload size={16} />}
        >
          Export
        </Button>
      </Menu.Target>
      <Menu.Dropdown>
        {Object.entries(exportFormatLabels).map(([format, label]) => (
          <Menu.Item key={format} onClick={() => exportMutation.mutate(format)}>
            {label}
          </Menu.Item>
        ))}
      </Menu.Dropdown>
    </Menu>
  );
}

function DropRelationButton({ relation }: { relation: string }) {
  const workspace = useWorkspace().name;
  const navigate = useNavigate();
  const dropRelation = async () => {
    const response = await callOperation("drop", { relation }, workspace);
    showSuccessNotification(response.message);
    response.warnings.forEach(showWarningNotification);
    await navigate(buildWorkspaceUrl(workspace, "relations"), { replace: true });
  };
  return (
    <DestructiveButton
      actionLabel="Drop"
      targetName={relation}
      effectDescription="Its rows are deleted. Its query file and its history are kept."
      onConfirm={dropRelation}
    />
  );
}

function WarningSummary({ title, messages }: { title: string; messages: string[] | undefined }) {
  if (!messages?.length) return null;
  return <WarningAlert title={title}>{messages.join(" ")}</WarningAlert>;
}

function RelationView({ relation }: { relation: string }) {
  const workspace = useWorkspace().name;
  const lineageQuery = useOperationQuery("lineage", { relation }, { workspace, isPolling: true });
  const latestRunQuery = useRun(lineageQuery.data?.tree.run_id);
  const refreshMutation = useApiMutation(
    async () => {
      const { warnings } = await callOperation("refresh", { relation }, workspace);
      warnings.forEach(showWarningNotification);
      showSuccessNotification(`Refreshed ${relation}.`);
    },
    { hasInlineError: true },
  );
  return (
    <QueryBoundary query={lineageQuery}>
      {({ tree, gaps }) => (
        <QueryBoundary query={latestRunQuery}>
          {({ run }) =>
            run && (
              <Stack>
                <RunHeading title={relation} run={run}>
                  <Group gap="xs">
                    <DropRelationButton relation={relation} />
                    <ExportMenu relation={relation} />
                    <Button
                      loading={refreshMutation.isPending}
                      leftSection={<IconRefresh size={16} />}
                      onClick={() => refreshMutation.mutate()}
                    >
                      Refresh
                    </Button>
                  </Group>
                </RunHeading>
                <ErrorAlert error={refreshMutation.error} />
                <WarningSummary title="Stale" messages={tree.stale_reasons} />
                <Section title="Lineage">
                  <WarningSummary title="The graph may be incomplete" messages={gaps} />
                  <LineageGraph tree={tree} />
                </Section>
                <RunResult run={run} />
                <RunQuerySection run={run} />
              </Stack>
            )
          }
        </QueryBoundary>
      )}
    </QueryBoundary>
  );
}

export function RelationPage() {
  const { relation = "" } = useParams();
  return <RelationView key={relation} relation={relation} />;
}

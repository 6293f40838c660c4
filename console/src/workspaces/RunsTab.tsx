import { Button, Group, Select, Stack, Switch, Text } from "@mantine/core";
import { useState } from "react";
import { Link } from "react-router";
import { useOperationQuery } from "../api.ts";
import { CursorPagination } from "../components/controls.tsx";
import { EmptyPanel, QueryBoundary, OutcomeBadge, RelativeTime } from "../components/feedback.tsx";
import { SecondaryText, ListTable } from "../components/layout.tsx";
import { formatDuration, buildWorkspaceUrl } from "../format.ts";
import { IconPlayerPlay } from "../icons.ts";
import type { RunInfo } from "../operations.generated.ts";
import { getRunTitle, useWorkspace } from "./model.ts";

export function RunsTab() {
  const { name, connections } = useWorkspace();
  const [filter, setFilter] = useState({ connection: null as string | null, failed: false });
  const [cursorStack, setCursorStack] = useState<string[]>([]);
  const runsQuery = useOperationQuery(
    "runs",
    { ...filter, before: cursorStack.at(-1), limit: 25 },
    { workspace: name, isPolling: true, isPaged: true },
  );
  const updateFilter = (changes: Partial<typeof filter>) => {
    setFilter({ ...filter, ...changes });
    setCursorStack([]);
  };
  if (
    runsQuery.data?.runs?.length === 0 &&
    !runsQuery.isPlaceholderData &&
    !filter.connection &&
    !filter.failed
  ) {
    const connectButton = (
      <Button component={Link} to={buildWorkspaceUrl(name, "agent")}>
        Connect an agent
      </Button>
    );
    return (
      <EmptyPanel icon={<IconPlayerPlay />} title="No runs yet" action={connectButton}>
        Each query that an agent or a job runs here appears with its text and its result.
      </EmptyPanel>
    );
  }

  const renderTitleCell = (run: RunInfo) => (
    <Stack gap={0}>
      <Text
        component={Link}
        to={buildWorkspaceUrl(name, "runs", run.run_id)}
        className="stretched-link"
        size="sm"
        fw={550}
        truncate
      >
        {getRunTitle(run)}
      </Text>
      <Text size="xs" c="dimmed" ff="monospace" truncate>
        {run.text}
      </Text>
    </Stack>
  );
  return (
    <Stack gap="sm">
      <Group>
        <Select
          aria-label="Connection"
          placeholder="Any connection"
          clearable
          w={190}
          data={["DUCKDB", ...connections]}
          value={filter.connection}
          onChange={(connection) => updateFilter({ connection })}
        />
        <Switch
          label="Failed only"
          checked={filter.failed}
          onChange={({ target }) => updateFilter({ failed: target.checked })}
        />
      </Group>
      <QueryBoundary query={runsQuery}>
        {({ runs = [], truncated }) => (
          <>
            {runs.length === 0 ? (
              <EmptyPanel icon={<IconPlayerPlay />} title="No run matches" />
            ) : (
              <ListTable
                label="Runs"
                hasClickableRows
                items={runs}
                columns={[
                  { title: "Query", fillsWidth: true, renderCell: renderTitleCell },
                  {
                    title: "Connection",
                    isHiddenOnMobile: true,
                    renderCell: (run) => <span className="nowrap">{run.connection}</span>,
                  },
                  {
                    title: "Run by",
                    isHiddenOnMobile: true,
                    renderCell: (run) => (
                      <div className="nowrap">
                        {run.user}
                        <SecondaryText>{run.door}</SecondaryText>
                      </div>
                    ),
                  },
                  {
                    title: "Rows",
                    isRightAligned: true,
                    renderCell: (run) =>
                      run.row_count?.toLocaleString("en") ?? <OutcomeBadge outcome={run.outcome} />,
                  },
                  {
                    title: "Duration",
                    isRightAligned: true,
                    isHiddenOnMobile: true,
                    renderCell: (run) => (
                      <span className="nowrap">{formatDuration(run.duration_ms)}</span>
                    ),
                  },
                  {
                    title: "When",
                    isRightAligned: true,
                    isHiddenOnMobile: true,
                    renderCell: (run) => <RelativeTime time={run.started_at} />,
                  },
                ]}
              />
            )}
            <CursorPagination
              cursorStack={cursorStack}
              nextCursor={truncated ? runs.at(-1)?.run_id : undefined}
              onChange={setCursorStack}
            />
          </>
        )}
      </QueryBoundary>
    </Stack>
  );
}

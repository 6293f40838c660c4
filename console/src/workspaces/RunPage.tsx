import { Anchor, Box, Group, Stack, Text, Title } from "@mantine/core";
import type { ReactNode } from "react";
import { Link, useParams } from "react-router";
import { useOperationQuery } from "../api.ts";
import { CopyTextButton, CodeBlock } from "../components/controls.tsx";
import {
  QueryBoundary,
  OutcomeBadge,
  ErrorAlert,
  MessageText,
  WarningAlert,
  RelativeTime,
} from "../components/feedback.tsx";
import { Section } from "../components/layout.tsx";
import { formatDuration, buildWorkspaceUrl } from "../format.ts";
import type { RunDetails, RunInfo } from "../operations.generated.ts";
import { getRunTitle, useWorkspace } from "./model.ts";
import { ResultSection } from "./ResultSection.tsx";

export const useRun = (runId: string | undefined) =>
  useOperationQuery(
    "runs",
    { run_id: runId },
    { workspace: useWorkspace().name, enabled: !!runId },
  );

export function RunHeading({
  title,
  run,
  children,
}: {
  title: string;
  run: RunInfo;
  children?: ReactNode;
}) {
  return (
    <Group justify="space-between" gap="sm">
      <Box miw={0}>
        <Group gap="xs">
          <Title order={2} fz="lg">
            {title}
          </Title>
          {run.outcome !== "ok" && <OutcomeBadge outcome={run.outcome} />}
        </Group>
        <Text size="sm" c="dimmed">
          {`${run.connection} · run by ${run.user} (${run.door}) · `}
          <RelativeTime time={run.started_at} /> · {formatDuration(run.duration_ms)}
        </Text>
      </Box>
      {children}
    </Group>
  );
}

export function RunQuerySection({ run }: { run: RunInfo }) {
  return (
    <Section
      title="Query"
      description={run.query_file}
      actions={<CopyTextButton text={run.text} />}
    >
      <CodeBlock label="Query text" text={run.text.trim()} />
      {run.text_truncated && (
        <WarningAlert>
          Only the start of the text is stored, because of the history limits.
        </WarningAlert>
      )}
      {run.params !== undefined && (
        <CodeBlock label="Parameters" text={`Parameters: ${JSON.stringify(run.params)}`} />
      )}
    </Section>
  );
}

export function RunResult({ run }: { run: RunDetails }) {
  if (run.outcome !== "ok") return <ErrorAlert error={new Error(run.message)} />;
  return (
    <>
      {run.warnings.map((warning) => (
        <WarningAlert key={warning}>
          <MessageText>{warning}</MessageText>
        </WarningAlert>
      ))}
      <ResultSection
        key={run.run_id}
        runId={run.run_id}
        rowCount={run.row_count ?? 0}
        columns={run.columns}
      />
    </>
  );
}

export function RunPage() {
  const { name } = useWorkspace();
  return (
    <QueryBoundary query={useRun(useParams().run)}>
      {({ run }) =>
        run && (
          <Stack>
            <RunHeading title={getRunTitle(run)} run={run}>
              {run.relation_name && run.outcome === "ok" && (
                <Text size="sm" c="dimmed" style={{ overflowWrap: "anywhere" }}>
                  Stored as{" "}
                  <Anchor
                    component={Link}
                    to={buildWorkspaceUrl(name, "relations", run.relation_name)}
                    inherit
                  >
                    {run.relation_name}
                  </Anchor>
                </Text>
              )}
            </RunHeading>
            <RunQuerySection run={run} />
            <RunResult run={run} />
          </Stack>
        )
      }
    </QueryBoundary>
  );
}

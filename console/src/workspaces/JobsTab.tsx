import { Accordion, Anchor, Code, Group, Stack, Text, UnstyledButton } from "@mantine/core";
import { useState } from "react";
import { useOperationQuery } from "../api.ts";
import { CodeBlock, ModalWindow } from "../components/controls.tsx";
import { EmptyPanel, QueryBoundary, OutcomeBadge, RelativeTime } from "../components/feedback.tsx";
import { SecondaryText, ListTable } from "../components/layout.tsx";
import { formatDuration } from "../format.ts";
import { IconClock } from "../icons.ts";
import type { JobInfo } from "../operations.generated.ts";
import { useDownload } from "./download.ts";
import { useWorkspace } from "./model.ts";

function JobHistoryModal({ job, onClose }: { job: JobInfo; onClose: () => void }) {
  const workspace = useWorkspace().name;
  const jobQuery = useOperationQuery("jobs", { job: job.id }, { workspace, isPolling: true });
  const downloadMutation = useDownload();
  const runs = jobQuery.data?.jobs[0]?.runs ?? [];
  return (
    <ModalWindow size="xl" title="Last runs" onClose={onClose}>
      <Stack>
        <CodeBlock label="Crontab line" text={`${job.schedule} ${job.command}`} />
        <QueryBoundary query={jobQuery}>
          {() =>
            runs.length === 0 ? (
              <EmptyPanel icon={<IconClock />} title="It has not run yet" />
            ) : (
              <Accordion
                variant="contained"
                className="contained-accordion"
                defaultValue={runs[0]?.log_path}
              >
                {runs.map((run) => (
                  <Accordion.Item key={run.log_path} value={run.log_path}>
                    <Accordion.Control>
                      <Group gap="sm" fz="sm">
                        <OutcomeBadge outcome={run.status} />
                        <RelativeTime time={run.started_at} />
                        <Text span size="sm" c="dimmed">
                          {run.duration_ms !== null && formatDuration(run.duration_ms)}
                          {!!run.exit_code && `, exit status ${run.exit_code}`}
                        </Text>
                      </Group>
                    </Accordion.Control>
                    <Accordion.Panel>
                      <CodeBlock
                        label="End of the output"
                        text={run.last_output.trim() || "No output."}
                      />
                      <Anchor
                        component="button"
                        size="sm"
                        mt="xs"
                        onClick={() => downloadMutation.mutate(run.log_path)}
                      >
                        Download the whole log
                      </Anchor>
                    </Accordion.Panel>
                  </Accordion.Item>
                ))}
              </Accordion>
            )
          }
        </QueryBoundary>
      </Stack>
    </ModalWindow>
  );
}

export function JobsTab() {
  const jobsQuery = useOperationQuery(
    "jobs",
    {},
    { workspace: useWorkspace().name, isPolling: true },
  );
  const [selectedJob, setSelectedJob] = useState<JobInfo>();
  const renderCommandCell = (job: JobInfo) => (
    <UnstyledButton className="stretched-link" w="100%" onClick={() => setSelectedJob(job)}>
      <Text className="mono" size="sm" truncate>
        {job.command}
      </Text>
      <SecondaryText>{job.schedule}</SecondaryText>
    </UnstyledButton>
  );
  return (
    <>
      <QueryBoundary query={jobsQuery}>
        {({ jobs }) =>
          jobs.length === 0 ? (
            <EmptyPanel icon={<IconClock />} title="No jobs yet">
              Ask the agent to schedule one. It uses <Code>crontab</Code> in its shell.
            </EmptyPanel>
          ) : (
            <ListTable
              label="Jobs"
              hasClickableRows
              items={jobs}
              columns={[
                { title: "Job", fillsWidth: true, renderCell: renderCommandCell },
                {
                  title: "Next due",
                  isHiddenOnMobile: true,
                  renderCell: ({ next_due }) =>
                    next_due ? <RelativeTime time={next_due} /> : "Never",
                },
                {
                  title: "Last run",
                  isHiddenOnMobile: true,
                  renderCell: ({ last_run }) =>
                    last_run && <RelativeTime time={last_run.started_at} />,
                },
                {
                  title: "Outcome",
                  isRightAligned: true,
                  renderCell: ({ last_run }) => (
                    <OutcomeBadge outcome={last_run?.status ?? "not_run"} />
                  ),
                },
              ]}
            />
          )
        }
      </QueryBoundary>
      {selectedJob && (
        <JobHistoryModal job={selectedJob} onClose={() => setSelectedJob(undefined)} />
      )}
    </>
  );
}
